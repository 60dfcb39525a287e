// JSON as it was written. JSON.parse rounds long numbers and reorders keys, and an approver must
// see the very values that will be used. Every text here is known to be valid.

const SPACE = /\s*/y;
const SCALAR = /[^\s,:\]}]+/y;
const DEEPEST_INDENT = 24;

function past(pattern, text, at) {
  pattern.lastIndex = at;
  pattern.test(text);
  return pattern.lastIndex;
}

function endOfToken(text, at) {
  if (text[at] !== '"') {
    return "{}[],:".includes(text[at]) ? at + 1 : past(SCALAR, text, at);
  }
  let end = at + 1;
  while (text[end] !== '"') {
    end += text[end] === "\\" ? 2 : 1;
  }
  return end + 1;
}

const nextToken = (text, at) => past(SPACE, text, endOfToken(text, at));

function pastValue(text, at) {
  let depth = 0;
  do {
    depth += "{[".includes(text[at]) - "}]".includes(text[at]);
    at = nextToken(text, at);
  } while (depth > 0);
  return at;
}

/** Where a member's or an item's value starts, or -1. */
function findPart(text, container, wanted) {
  const isObject = text[container] === "{";
  if (!isObject && text[container] !== "[") {
    return -1;
  }
  for (let at = nextToken(text, container), index = 0; !"}]".includes(text[at]); index++) {
    const name = isObject ? JSON.parse(text.slice(at, endOfToken(text, at))) : index;
    at = isObject ? nextToken(text, nextToken(text, at)) : at;
    if (name === wanted) {
      return at;
    }
    at = pastValue(text, at);
    at = text[at] === "," ? nextToken(text, at) : at;
  }
  return -1;
}

/**
 * @param {string} text
 * @param {...(string | number)} path
 * @returns {string | undefined} the text of the value there
 */
export function sourceAt(text, ...path) {
  const start = path.reduce((at, name) => findPart(text, at, name), past(SPACE, text, 0));
  return start < 0 ? undefined : text.slice(start, pastValue(text, start)).trimEnd();
}

/**
 * Indented, and with needless escapes undone, since they could disguise a word.
 * @param {string} text
 * @returns {string[]}
 */
export function prettyLines(text) {
  const lines = [""];
  let depth = 0;
  let previous = "";
  for (let at = past(SPACE, text, 0); at < text.length; at = nextToken(text, at)) {
    const token = text.slice(at, endOfToken(text, at));
    const closes = token === "}" || token === "]";
    const followsOpening = previous === "{" || previous === "[";
    depth += followsOpening - closes;
    if (previous === "," || followsOpening !== closes) {
      lines.push("  ".repeat(Math.min(depth, DEEPEST_INDENT)));
    }
    lines[lines.length - 1] +=
      token === ":" ? ": " : token[0] === '"' ? JSON.stringify(JSON.parse(token)) : token;
    previous = token;
  }
  return lines;
}

/** @param {[string, string][]} members  each a name, and the text of its value */
export const objectSource = (members) =>
  `{${members.map(([name, value]) => `${JSON.stringify(name)}:${value}`).join(",")}}`;
