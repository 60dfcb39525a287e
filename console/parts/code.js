// Text, JSON and diffs that others wrote.
import { commonEnds } from "../lib/diff.js";
import { h } from "../lib/dom.js";
import { hidesSomething } from "../lib/invisible.js";
import { prettyLines } from "../lib/json.js";
import { notice } from "./basics.js";
import { paged } from "./paged.js";

/** @import { Row } from "../lib/types.js" */

const FIRST_LINES = 200;
const FIRST_CHARACTERS = 16_000; // each of which may need an element, if it is unseen
const LONGEST_LINE = 2000;
const PIECES = new RegExp(`[^]{1,${LONGEST_LINE}}`, "gu");
const SIGNS = { added: "+", removed: "−" };

/** A very long line counts as several, so that paging bounds the work. */
const piecesOf = (line) => (line.length > LONGEST_LINE ? line.match(PIECES) : [line]);

const withTabs = (text) =>
  text.split("\t").map((piece, i) => [i > 0 && document.createTextNode("\t"), piece]);

function listing(selector, items, render) {
  const lines = h("div.lines");
  let count = 0;
  for (
    let room = FIRST_CHARACTERS;
    room > 0 && count < Math.min(items.length, FIRST_LINES);
    count++
  ) {
    room -= (items[count].text ?? items[count]).length;
  }
  return h(selector, lines, paged(lines, items, render, { count }));
}

/** @param {string} text */
export const textView = (text) =>
  listing("div.code", text.replace(/\n$/, "").split("\n").flatMap(piecesOf), (line) =>
    h("div", withTabs(line)),
  );

/** @param {string} source */
export const jsonView = (source) =>
  listing("div.code", prettyLines(source).flatMap(piecesOf), (line) => {
    const [key = ""] = /^ *"(?:[^"\\]|\\.)*": /.exec(line) ?? [];
    return h("div", h("span.key", key), line.slice(key.length));
  });

/** @param {string} source  of a tool's output, which is shown as text if it is a string */
export const valueView = (source) =>
  source[0] === '"' ? textView(JSON.parse(source)) : jsonView(source);

/** @param {string[]} words */
export const commandView = (words) =>
  textView(
    words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word))).join(" "),
  );

/** The line that this one replaces or is replaced by, if there is just one of each. */
function counterpart(rows, i) {
  const first = rows[i].kind === "removed" ? i : i - 1;
  const [above, old, next, below] = [-1, 0, 1, 2].map((step) => rows[first + step]?.kind);
  const isPair = old === "removed" && next === "added" && above !== old && below !== next;
  return isPair ? rows[first === i ? i + 1 : first] : undefined;
}

function withChangeMarked(text, other) {
  const [words, otherWords] = [text, other].map((line) => line.split(/(?<=[\s",;])|(?=[\s",;])/));
  const [head, tail] = commonEnds(words, otherWords);
  const part = (from, to) => withTabs(words.slice(from, to).join(""));
  return [part(0, head), h("mark", part(head, words.length - tail)), part(words.length - tail)];
}

/** @param {Row[]} whole */
export function diffView(whole) {
  const rows = whole.flatMap((row) =>
    piecesOf(row.text).map((text, i) => (i === 0 ? { ...row, text } : { kind: row.kind, text })),
  );
  return listing("div.code.diff", rows, ({ kind, text, before, after }, i) => {
    const other = counterpart(rows, i);
    return h(
      `div.${kind}`,
      h("span.number", { "aria-hidden": "true" }, before),
      h("span.number", { "aria-hidden": "true" }, after),
      h("span.sign", SIGNS[kind]),
      h("span", other ? withChangeMarked(text, other.text) : withTabs(text)),
    );
  });
}

/** @param {(string | undefined)[]} texts  all that is under review, paged or not */
export const unseenWarning = (texts) =>
  texts.some((text) => text && hidesSomething(text)) &&
  notice(
    "bad",
    h("strong", "This contains invisible or direction-changing characters. "),
    "Each is shown by its code, as in ",
    h("span.unseen", "U+200B"),
    ".",
  );
