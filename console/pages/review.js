// What one server or skill has changed. Accepting names the digest of what is on the screen, so it
// fails if anything has changed since.
import { compareLines } from "../lib/diff.js";
import { fill, h } from "../lib/dom.js";
import { bytes, counted } from "../lib/format.js";
import { prettyLines } from "../lib/json.js";
import { ask } from "../lib/rpc.js";
import { ago, badge, block, chips, facts, notice } from "../parts/basics.js";
import { diffView, unseenWarning } from "../parts/code.js";
import { confirmAct } from "../parts/dialog.js";
import { fileList, unreadWarning } from "../parts/files.js";
import { icon } from "../parts/icons.js";
import { awaited, empty, needs } from "../parts/states.js";

/**
 * @typedef {object} Review
 * @property {?string} digest  null if there is nothing to accept
 * @property {(import("../parts/files.js").File & {lines: string[]})[]} files
 * @property {import("../lib/types.js").Child} about
 * @property {string} effect
 */

/** Without `after`, there is no diff to show. */
const compared = (file, before, after) => ({
  ...file,
  lines: after ?? [],
  body: after && (() => diffView(compareLines(before, after))),
});

const textLines = (text) => (text ? text.split("\n") : []);

/** A definition is JSON, but instructions may be any text. */
function definitionLines(source) {
  try {
    const value = JSON.parse(source ?? '""');
    return typeof value === "string" ? textLines(value) : prettyLines(source);
  } catch {
    return textLines(source);
  }
}

/** @returns {Review} */
const ofServer = ({ digest, changes, gone }) => ({
  digest,
  files: changes.map(({ tool, pinned, listed }) =>
    compared(
      { path: tool ?? "instructions", kind: pinned === null ? "new" : "changed" },
      definitionLines(pinned),
      definitionLines(listed),
    ),
  ),
  about: facts([
    ["Kind", "Server"],
    ["Withheld", counted(changes.length, "definition")],
    ["No longer listed", gone.length > 0 && chips(gone)],
  ]),
  effect: "Agents will read these words as they stand here.",
});

function skillFile({ path, kind, before, after }) {
  const unshown = after?.unshown ?? before?.unshown;
  const about = [
    bytes((after ?? before).size),
    after?.executable && (before?.executable ? "executable" : "becomes executable"),
    after && !after.executable && before?.executable && "no longer executable",
    unshown && `no diff: ${unshown}`,
  ];
  // A side that cannot be shown must not hide the other.
  const [old, next] = [before, after].map((side) => textLines(side?.text));
  return compared(
    { path, kind, about: about.filter(Boolean).join(" · ") },
    old,
    after?.unshown ? undefined : next,
  );
}

/** @returns {Review} */
const ofSkill = (skill) => ({
  digest: skill.pending_digest,
  files: skill.changes.map(skillFile),
  about: [
    facts([
      ["Kind", "Skill"],
      ["Serving", skill.version ? `Version ${skill.version}` : "Nothing"],
      ["Accepted by", skill.accepted_by && [skill.accepted_by, ", ", ago(skill.accepted_at)]],
      ["Folder", h("code", skill.folder)],
    ]),
    skill.state === "faulty" && notice("bad", skill.problem),
    skill.changes.some(({ after }) => after?.unshown) &&
      notice("warn", "Some of its new files cannot be shown here."),
  ],
  effect: "These files become the next version. Its sandbox stays as it is.",
});

function accept(kind, name, review, then) {
  confirmAct({
    title: `Accept the changes to ${name}?`,
    body: [
      h("p", review.effect),
      unreadWarning(),
      facts([
        ["Changes", review.files.length],
        ["Digest", h("code", review.digest)],
      ]),
    ],
    verb: "Accept",
    async act() {
      await ask(`accept_${kind}`, { name, digest: review.digest }).finally(then);
      return `Accepted the changes to ${name}.`;
    },
  });
}

async function content(kind, name, me, reload) {
  const review = (kind === "skill" ? ofSkill : ofServer)(await ask(`diff_${kind}`, { name }));
  const { digest, files } = review;
  const onclick = () => accept(kind, name, review, reload);
  const title = h(
    "div.title",
    h("h2", name),
    digest && [badge("pending"), h("code.muted.id", digest.slice(0, 16))],
  );
  const bar = me.scopes.includes("admin:accept")
    ? [h("p", review.effect), h("button.primary", { onclick }, icon("tick"), "Accept")]
    : h("p", needs("admin:accept"));
  return [
    h("header.stack", title, review.about),
    unseenWarning(files.flatMap(({ path, lines }) => [path, ...lines])),
    digest
      ? [block("Changes", fileList(files)), h("footer.decision", bar)]
      : empty("good", "Nothing here awaits acceptance"),
  ];
}

/**
 * @param {string} subject  "server:NAME" or "skill:NAME"
 * @param {import("../lib/types.js").Identity} me
 */
export function reviewView(subject, me) {
  const kind = subject.startsWith("skill:") ? "skill" : "server";
  const place = h("div.stack");
  const load = () =>
    fill(
      place,
      awaited(() => content(kind, subject.slice(kind.length + 1), me, load)),
    );
  load();
  return place;
}
