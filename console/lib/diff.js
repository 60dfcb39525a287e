// Diffs as rows: read from a unified diff, or worked out from two texts.

/** @import { Row } from "./types.js" */

const CONTEXT = 3;
const MOST_PAIRS = 4_000_000;

/** @param {Row[]} rows  numbered in place, from 1 or from where a hunk's heading says */
function numbered(rows) {
  let [before, after] = [1, 1];
  for (const row of rows) {
    const hunk = row.kind === "note" && /^@@ -(\d+)\S* \+(\d+)/.exec(row.text);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
    }
    row.before = row.kind === "same" || row.kind === "removed" ? before++ : undefined;
    row.after = row.kind === "same" || row.kind === "added" ? after++ : undefined;
  }
  return rows;
}

/**
 * @param {string} diff
 * @returns {Row[]}
 */
export function readUnified(diff) {
  const kinds = { " ": "same", "+": "added", "-": "removed" };
  const lines = diff.replace(/\n$/, "").split("\n").slice(2);
  return numbered(
    lines.map((line) =>
      kinds[line[0]] ? { kind: kinds[line[0]], text: line.slice(1) } : { kind: "note", text: line },
    ),
  );
}

/**
 * How many items two sequences share at their start, and then at their end.
 * @param {ArrayLike<string>} one
 * @param {ArrayLike<string>} other
 */
export function commonEnds(one, other) {
  const most = Math.min(one.length, other.length);
  let [head, tail] = [0, 0];
  while (head < most && one[head] === other[head]) {
    head++;
  }
  while (head + tail < most && one[one.length - 1 - tail] === other[other.length - 1 - tail]) {
    tail++;
  }
  return [head, tail];
}

const rowsOf = (kind, lines) => lines.map((text) => ({ kind, text }));

/** By their longest common subsequence; past MOST_PAIRS, a longer diff that is just as right. */
function align(old, next) {
  const width = next.length + 1;
  if (old.length * next.length > MOST_PAIRS) {
    return [...rowsOf("removed", old), ...rowsOf("added", next)];
  }
  const common = new Uint16Array((old.length + 1) * width);
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = next.length - 1, at = i * width + j; j >= 0; j--, at--) {
      common[at] =
        old[i] === next[j]
          ? common[at + width + 1] + 1
          : Math.max(common[at + width], common[at + 1]);
    }
  }
  const rows = [];
  let [i, j] = [0, 0];
  while (i < old.length && j < next.length) {
    if (old[i] === next[j]) {
      rows.push({ kind: "same", text: old[i++] });
      j++;
    } else if (common[(i + 1) * width + j] >= common[i * width + j + 1]) {
      rows.push({ kind: "removed", text: old[i++] });
    } else {
      rows.push({ kind: "added", text: next[j++] });
    }
  }
  return [...rows, ...rowsOf("removed", old.slice(i)), ...rowsOf("added", next.slice(j))];
}

function withoutFarContext(rows) {
  const isNear = (i) =>
    rows.slice(Math.max(i - CONTEXT, 0), i + CONTEXT + 1).some(({ kind }) => kind !== "same");
  return rows.flatMap((row, i) =>
    isNear(i) ? [row] : i === 0 || isNear(i - 1) ? [{ kind: "note", text: "unchanged lines" }] : [],
  );
}

/**
 * @param {string[]} old
 * @param {string[]} next
 * @returns {Row[]}
 */
export function compareLines(old, next) {
  const [head, tail] = commonEnds(old, next);
  return withoutFarContext(
    numbered([
      ...rowsOf("same", old.slice(0, head)),
      ...align(old.slice(head, old.length - tail), next.slice(head, next.length - tail)),
      ...rowsOf("same", old.slice(old.length - tail)),
    ]),
  );
}
