// The only way in which text reaches the page: as text, with unseen characters named.
import { nameUnseen, spellOut, splitAtUnseen } from "./invisible.js";

/** @import { Child } from "./types.js" */

/**
 * @param {Element} parent
 * @param {Child} child
 */
export function add(parent, child) {
  if (Array.isArray(child)) {
    child.forEach((each) => add(parent, each));
  } else if (child instanceof Node) {
    parent.append(child);
  } else if (child || child === 0) {
    splitAtUnseen(String(child)).forEach((piece, i) =>
      parent.append(i % 2 ? h("span.unseen", nameUnseen(piece)) : piece),
    );
  }
}

/**
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  add(parent, children);
}

function furnish(element, classes, parts) {
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), value);
    } else if (value !== false && value !== undefined && value !== null) {
      element.setAttribute(name, value === true ? "" : spellOut(String(value)));
    }
  }
  add(element, parts);
  return element;
}

/**
 * `h("a.row", {href, onclick}, "text", child)`. The attributes are optional, and always ours: an
 * object from the gateway is never passed as it is.
 * @param {string} selector
 * @param {...(Record<string, any> | Child)} parts
 * @returns {any}
 */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElement(tag), classes, parts);
}

/** @type {typeof h} */
export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

/**
 * As `fill`, but the link or button that had the focus gets it back, by its name.
 * @param {Element} parent
 * @param {...Child} children
 */
export function refill(parent, ...children) {
  const nameOf = (element) => element.getAttribute("href") ?? element.textContent;
  const focused = parent.contains(document.activeElement) ? nameOf(document.activeElement) : null;
  fill(parent, children);
  if (focused !== null) {
    [...parent.querySelectorAll("a, button")]
      .find((element) => nameOf(element) === focused)
      ?.focus({ preventScroll: true });
  }
}
