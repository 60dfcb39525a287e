// What a dry run found.
import { readUnified } from "../lib/diff.js";
import { h } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { sourceOf } from "../lib/rpc.js";
import { block, notice } from "./basics.js";
import { commandView, diffView, jsonView, textView, valueView } from "./code.js";
import { fileList } from "./files.js";

/** @import { Answer } from "../lib/types.js" */

const fromTo = (before, after, show) =>
  [...new Set([before, after])]
    .filter((side) => side !== undefined)
    .map(show)
    .join(" → ");

/** @param {Answer} change */
function asFile(change) {
  const about = [
    change.type !== "file" && change.type,
    fromTo(change.old_target, change.target, (target) => `to ${target}`),
    fromTo(change.old_size, change.size, bytes),
    change.kind !== "delete" && fromTo(change.old_mode, change.mode, String),
    change.also,
    change.diff_omitted && `no diff: ${change.diff_omitted}`,
  ];
  return {
    path: change.path,
    kind: change.kind,
    about: about.filter(Boolean).join(" · "),
    body: change.diff && (() => diffView(readUnified(change.diff))),
  };
}

/** @param {Answer} preview */
export const previewTexts = (preview) =>
  (preview.changes ?? []).flatMap(({ path, target, diff }) => [path, target, diff]);

/**
 * @param {Answer} answer
 * @param {...(string | number)} path  to the preview in it
 */
export function previewView(answer, ...path) {
  const preview = path.reduce((within, step) => within[step], answer);
  const { changes, command, notes, server, stderr } = preview;
  const [request, output] = ["request", "output"].map((name) => sourceOf(answer, ...path, name));
  return [
    notes.length > 0 &&
      notice(
        "warn",
        notes.map((note) => h("p", note)),
      ),
    changes &&
      block(
        ["Changes ", h("span.muted", preview.summary)],
        changes.length > 0
          ? fileList(changes.map(asFile))
          : h("p.muted", "The dry run changed no file."),
      ),
    server &&
      block("Sent to", h("p", h("code", preview.tool), " of the server ", h("code", server))),
    request && block("Request", jsonView(request)),
    command && block("Command", commandView(command)),
    output &&
      output !== '""' &&
      block(
        ["Output ", h("span.muted", preview.output_detail?.truncated && "cut short")],
        valueView(output),
      ),
    stderr && block("Standard error", textView(stderr)),
  ];
}
