// A list beside the one of its items that is open; on a narrow screen, one or the other.
import { fill, h, refill } from "../lib/dom.js";
import { addressOf } from "../lib/route.js";
import { backTo } from "./basics.js";
import { paged } from "./paged.js";

/** @import { Child } from "../lib/types.js" */

/** @typedef {{subject: string, title: string, mark: Child, summary: Child, foot?: Child}} Item */

const STEPS = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" };

/** @param {KeyboardEvent} event */
function onArrow(event) {
  const next = event.target.closest("li")?.[STEPS[event.key]];
  if (next) {
    event.preventDefault();
    next.firstElementChild.focus();
  }
}

/**
 * @param {object} parts
 * @param {string} parts.section
 * @param {string} parts.title
 * @param {(subject: string) => Child} parts.open
 */
export function inbox({ section, title, open }) {
  const head = h("header.stack", h("h1", title));
  const list = h("div.items", { onkeydown: onArrow });
  const detail = h("section.detail", { tabindex: -1, "aria-label": "Details" });
  const element = h("div.inbox", h("section.list", { "aria-label": title }, head, list), detail);
  const shown = { count: 100 };
  let selected;
  let hasListed = false;

  function markSelected() {
    for (const link of list.querySelectorAll("a")) {
      link.setAttribute("aria-current", String(link.hash === addressOf(section, selected)));
    }
  }

  /** @param {Item} item */
  const row = ({ subject, title, mark, summary, foot }) =>
    h(
      "li",
      h(
        "a.item",
        { href: addressOf(section, subject) },
        h("div.spread", h("strong", title), mark),
        h("p", summary),
        foot && h("div.spread.muted", foot),
      ),
    );

  return {
    element,
    head,

    /**
     * Only the first listing opens an item by itself: nothing may change under a reader's hand.
     * @param {Item[]} items
     * @param {Child} otherwise
     */
    list(items, otherwise) {
      const rows = h("ul");
      refill(list, items.length > 0 ? [rows, paged(rows, items, row, shown)] : otherwise);
      markSelected();
      if (!hasListed && !selected && items.length > 0 && detail.checkVisibility()) {
        location.replace(addressOf(section, items[0].subject));
      }
      hasListed = true;
    },

    /** @param {string} subject */
    select(subject) {
      const wasChosen = list.contains(document.activeElement);
      selected = subject;
      element.classList.toggle("open", subject !== "");
      fill(
        detail,
        subject ? [backTo(section, title), open(subject)] : h("p.unchosen", "Nothing is open."),
      );
      markSelected();
      detail.scrollTo(0, 0);
      if (wasChosen) {
        detail.focus();
      }
    },
  };
}
