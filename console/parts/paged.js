// Long lists. Only the first part is built, and the rest when it is asked for.
import { add, fill, h } from "../lib/dom.js";
import { whole } from "../lib/format.js";

/** @import { Child } from "../lib/types.js" */

/**
 * Fills `into`, and returns the foot that offers more.
 * @template T
 * @param {Element} into
 * @param {T[]} items
 * @param {(item: T, index: number) => Child} render
 * @param {{count: number}} shown  how many to begin with; kept up, so that a redraw can reuse it
 */
export function paged(into, items, render, shown) {
  const said = h("span", { role: "status" });
  const foot = h(
    "div.more",
    said,
    h("button.link", { type: "button", onclick: extend }, "Show more"),
  );
  let built = 0;
  function build() {
    add(
      into,
      items.slice(built, shown.count).map((item, i) => render(item, built + i)),
    );
    built = Math.min(shown.count, items.length);
    fill(said, `${whole(built)} of ${whole(items.length)} shown`);
    foot.hidden = built === items.length;
  }
  function extend() {
    shown.count += Math.min(shown.count, 2000);
    build();
  }
  build();
  return foot;
}

/**
 * @template T
 * @typedef {{title: string, cell: (item: T) => Child, style?: string}} Column
 */

/**
 * @template T
 * @param {string} label
 * @param {Column<T>[]} columns
 * @param {T[]} items
 */
export function table(label, columns, items, shown = { count: 100 }) {
  const styled = (tag, { style }) => (style ? `${tag}.${style}` : tag);
  const head = columns.map((column) => h(styled("th", column), { scope: "col" }, column.title));
  const row = (item) =>
    h(
      "tr",
      columns.map((column) => h(styled("td", column), column.cell(item))),
    );
  const body = h("tbody");
  const foot = paged(body, items, row, shown);
  return h(
    "div.card.sheet",
    h("table", { "aria-label": label }, h("thead", h("tr", head)), body),
    foot,
  );
}
