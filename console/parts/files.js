// A list of changed files, each of which opens to show its diff.
import { add, fill, h } from "../lib/dom.js";
import { sentence, whole } from "../lib/format.js";
import { badge, choice, notice, searchBox } from "./basics.js";
import { paged, table } from "./paged.js";

/**
 * @typedef {object} File
 * @property {string} path
 * @property {string} kind
 * @property {string} [about]
 * @property {() => import("../lib/types.js").Child} [body]  built when it is first opened
 */

const OPEN_AT_FIRST = 8;
const FEW = 12;
const GRAVEST_FIRST = ["delete", "modify", "changed", "create", "new"];

const folderOf = (path) => path.slice(0, path.lastIndexOf("/") + 1);

/** @type {(file: File, index: number) => Element} */
function entry({ path, kind, about, body }, index) {
  const cut = folderOf(path).length;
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

/** @type {(files: File[], keyOf: (file: File) => string) => [string, number][]} */
const tally = (files, keyOf) =>
  [...Map.groupBy(files, keyOf)].map(([key, { length }]) => [key, length]);

/** The rarest come first: a stray change is what a long list would hide. */
function folderList(files) {
  const folders = tally(files, ({ path }) => folderOf(path)).sort(
    ([, one], [, other]) => one - other,
  );
  const columns = [
    { title: "Folder", style: "lead", cell: ([folder]) => h("code.path", folder) },
    { title: "Changes", style: "figure", cell: ([, count]) => whole(count) },
  ];
  return folders[0][0] !== "" && table("Folders", columns, folders, { count: 5 });
}

/** @param {File[]} given */
export function fileList(given) {
  const gravity = ({ kind }) => GRAVEST_FIRST.indexOf(kind);
  const files = given.length > FEW ? given.toSorted((a, b) => gravity(a) - gravity(b)) : given;
  const place = h("div.card");
  const wanted = { words: "", kind: "" };
  const matches = ({ path, kind }) =>
    path.toLowerCase().includes(wanted.words) && (!wanted.kind || kind === wanted.kind);

  function narrow(by) {
    Object.assign(wanted, by);
    const found = files.filter(matches);
    const list = h("div");
    const leftOut = files.length - found.length;
    fill(
      place,
      list,
      paged(list, found, entry, { count: 100 }),
      leftOut > 0 && h("p.more", `The filter leaves out ${whole(leftOut)}.`),
    );
  }

  narrow({});
  if (files.length <= FEW) {
    return place;
  }
  const kinds = tally(files, ({ kind }) => kind).map(([kind, count]) => [
    kind,
    `${sentence(kind)} ${whole(count)}`,
  ]);
  const toolbar = h(
    "div.toolbar",
    searchBox("Filter by name", (words) => narrow({ words })),
    kinds.length > 1 &&
      choice("Kind of change", [["", "All"], ...kinds], (kind) => narrow({ kind })),
  );
  return [folderList(files), toolbar, place];
}

/** For the question before an approval or an acceptance. */
export const unreadWarning = () =>
  document.querySelector("main .detail :is(.more:not([hidden]), details.file:not([open]))") &&
  notice(
    "warn",
    "Part of this is folded away, or further down a long list. You agree to all of it.",
  );
