// A list of changed files, each of which opens to show its diff.
import { add, fill, h } from "../lib/dom.js";
import { whole } from "../lib/format.js";
import { badge, choice, searchBox } from "./basics.js";
import { paged } from "./paged.js";

/**
 * @typedef {object} File
 * @property {string} path
 * @property {string} kind
 * @property {string} [about]
 * @property {() => import("../lib/types.js").Child} [body]  built when it is first opened
 */

const OPEN_AT_FIRST = 8;
const FEW = 12;

/** @type {(file: File, index: number) => Element} */
function entry({ path, kind, about, body }, index) {
  const cut = path.lastIndexOf("/") + 1;
  const head = [
    badge(kind),
    h("code.path", h("span.muted", path.slice(0, cut)), path.slice(cut)),
    h("span.about", about),
  ];
  if (!body) {
    return h("div.file", h("div.file-head", head));
  }
  const details = h("details.file", { open: index < OPEN_AT_FIRST }, h("summary.file-head", head));
  const build = () => details.open && details.children.length === 1 && add(details, body());
  details.addEventListener("toggle", build);
  build();
  return details;
}

/** @param {File[]} files */
export function fileList(files) {
  const place = h("div.card");
  const wanted = { words: "", kind: "" };
  function narrow(by) {
    Object.assign(wanted, by);
    const found = files.filter(
      ({ path, kind }) => path.toLowerCase().includes(wanted.words) && (!wanted.kind || kind === wanted.kind),
    );
    const list = h("div");
    fill(place, list, paged(list, found, entry, { count: 100 }), !found.length && h("p.more", "None matches."));
  }
  const kinds = [...new Set(files.map(({ kind }) => kind))].sort().map((kind) => [
    kind,
    `${whole(files.filter((file) => file.kind === kind).length)} ${kind}`,
  ]);
  narrow({});
  return [
    files.length > FEW &&
      h(
        "div.toolbar",
        searchBox("Filter by name", (words) => narrow({ words })),
        choice("Kind of change", [["", `All ${whole(files.length)}`], ...kinds], (kind) => narrow({ kind })),
      ),
    place,
  ];
}
