// Seeded properties of the console's JSON and diffs, which need no browser.
import assert from "node:assert/strict";
import { compareLines, readUnified } from "../../../console/lib/diff.js";
import { spellOut } from "../../../console/lib/invisible.js";
import { prettyLines, sourceAt } from "../../../console/lib/json.js";

let seed = 11;
const below = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
const several = (most, make) => Array.from({ length: below(most + 1) }, make);
const word = () => several(5, () => '"\\{}[],: \na'[below(11)]).join("");

function value(depth) {
  const inner = () => value(depth - 1);
  const makers = [
    word,
    () => below(99) / 4,
    () => null,
    () => several(3, inner),
    () => Object.fromEntries(several(3, () => [word(), inner()])),
  ];
  return makers[below(depth > 0 ? 5 : 3)]();
}

export const checks = {
  "JSON is laid out as JSON.stringify does it, but keeps its digits and order"() {
    for (let i = 0; i < 1000; i++) {
      const [before, wanted] = [value(3), value(3)];
      const found = sourceAt(
        JSON.stringify({ before, list: [before, wanted] }, null, below(3)),
        "list",
        1,
      );
      assert.equal(prettyLines(found).join("\n"), JSON.stringify(wanted, null, 2));
    }
    assert.equal(prettyLines('{"b":1.10,"1":"\\u0072m"}').join(""), '{  "b": 1.10,  "1": "rm"}');
    assert.equal(sourceAt('{"a":[1]}', "b", "c"), undefined);
  },

  "a diff's rows turn the old text into the new"() {
    for (let i = 0; i < 1000; i++) {
      const [old, next] = [0, 1].map(() => several(30, () => "aaaaaaabc"[below(9)]));
      const rows = compareLines(old, next);
      const made = old.filter(
        (_, at) => !rows.some(({ kind, before }) => kind === "removed" && before === at + 1),
      );
      rows
        .filter(({ kind }) => kind === "added")
        .forEach(({ after, text }) => made.splice(after - 1, 0, text));
      assert.deepEqual(made, next);
    }
    const [, removed, added] = readUnified("--- a\n+++ a\n@@ -7 +9 @@\n--- x\n+++ y\n");
    assert.deepEqual(
      [removed.text, removed.before, added.text, added.after],
      ["-- x", 7, "++ y", 9],
    );
  },

  "each kind of unseen character is named, and no other"() {
    for (const unseen of "\0\x1b\x7f\x85\xa0\xad\u034f\u061c\u115f\u200d\u2028\u2066\u2800\u3164\ufe0f\ufeff\u{e0041}\ud800") {
      assert.match(spellOut(`a${unseen}b`), /^a‹U\+[0-9A-F]{4,5}›b$/);
    }
    assert.equal(spellOut("café 漢字 שלום 🙂"), "café 漢字 שלום 🙂");
  },
};
