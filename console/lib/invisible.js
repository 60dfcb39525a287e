// Finds the characters that would not be seen, or would change how their neighbours are seen.

const UNSEEN = String.raw`[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]|(?! )\p{Zs}`;
const RUNS = new RegExp(`((?:${UNSEEN}){1,1000})`, "u");
const NAMES = { "\t": "TAB", "\n": "LF", "\r": "CR" };
const MOST_NAMED = 8;

/**
 * Every second piece, from the second on, is a run of unseen characters.
 * @param {string} text
 */
export const splitAtUnseen = (text) => text.split(RUNS);

/** @param {string} run */
export function nameUnseen(run) {
  const characters = [...run];
  const hex = (character) => character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  const names = characters.slice(0, MOST_NAMED).map((each) => NAMES[each] ?? `U+${hex(each)}`);
  const more = characters.length - names.length;
  return names.join(" ") + (more > 0 ? ` and ${more} more` : "");
}

/**
 * For places that hold no elements, such as an attribute.
 * @param {string} text
 */
export const spellOut = (text) =>
  splitAtUnseen(text)
    .map((piece, i) => (i % 2 ? `‹${nameUnseen(piece)}›` : piece))
    .join("");

/**
 * Line ends and tabs do not count.
 * @param {string} text
 */
export const hidesSomething = (text) => RUNS.test(text.replace(/[\t\r\n]/g, ""));
