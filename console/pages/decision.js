// Approving, denying and undoing.
import { h } from "../lib/dom.js";
import { duration, sentence } from "../lib/format.js";
import { ask } from "../lib/rpc.js";
import { ago, facts, labelled, select } from "../parts/basics.js";
import { confirmAct } from "../parts/dialog.js";
import { unreadWarning } from "../parts/files.js";
import { icon } from "../parts/icons.js";

/** @import { Answer, Identity } from "../lib/types.js" */

const HOUR_MS = 3_600_000;
const GRANTS = [
  ["", "Only this call"],
  ...[1, 8, 24].map((hours) => [
    String(hours * HOUR_MS),
    `Any call of this tool by this caller, for ${hours} h`,
  ]),
];
const OUTLOOKS = {
  approved: "Approved. It takes effect when the caller repeats the call.",
  running: "It is taking effect now.",
  undoing: "It is being undone.",
  undone: "The files were put back.",
  denied: "Denied. Nothing was changed.",
  expired: "It expired. Nothing was changed.",
  stale: "Its files or its tool changed first, so nothing was applied.",
  unknown: "It may or may not have taken effect, and will not run again.",
  failed: "It was approved, and then failed.",
};

function outlook({ state, apply, preview, undo_until }) {
  if (state !== "pending") {
    const undo = undo_until && ["The time for undo ends ", ago(undo_until), "."];
    return OUTLOOKS[state] ?? ["It took effect. ", undo];
  }
  if (apply !== "staged") {
    return "Once approved, the call runs for real, and cannot be undone.";
  }
  const undo = preview?.undo ? `, and can be undone for ${duration(preview.undo.for_ms)}` : "";
  return `Exactly the previewed changes are applied${undo}.`;
}

const recap = ({ tool, caller, summary }) =>
  facts([
    ["Tool", tool],
    ["Caller", caller],
    ["Effect", sentence(summary)],
  ]);

const reasonField = (label) =>
  labelled(label, h("input", { name: "reason", maxlength: 1024, autocomplete: "off" }));

async function decide({ approval_id, tool, caller }, decision, { reason, for_ms }) {
  const params = { approval_id, decision, reason, for_ms: Number(for_ms) || undefined };
  const { state } = await ask("decide_approval", params);
  return `${sentence(state)}: ${tool} for ${caller}.`;
}

const approve = (approval) =>
  confirmAct({
    title: "Approve this call?",
    body: [
      recap(approval),
      h("p", outlook(approval)),
      unreadWarning(),
      reasonField("Reason, for the audit trail (optional)"),
      labelled("Allow", select(GRANTS, { name: "for_ms" })),
    ],
    verb: "Approve",
    act: (fields) => decide(approval, "approve", fields),
  });

const deny = (approval) =>
  confirmAct({
    title: "Deny this call?",
    body: [recap(approval), reasonField("Reason, which the caller reads (optional)")],
    verb: "Deny",
    isGrave: true,
    act: (fields) => decide(approval, "deny", fields),
  });

const undo = (approval) =>
  confirmAct({
    title: "Undo these changes?",
    body: [
      recap(approval),
      h("p", "The files are put back as they were. If one has changed since, none is."),
    ],
    verb: "Undo",
    isGrave: true,
    async act() {
      await ask("undo_approval", { approval_id: approval.approval_id });
      return `Undone: ${approval.tool} for ${approval.caller}.`;
    },
  });

/**
 * Only what has been shown can be approved.
 * @param {Answer} approval
 * @param {Identity} me
 */
export function decisionBar(approval, me) {
  const { state, approvers } = approval;
  const mayDecide = approvers.length === 0 || approvers.some((group) => me.groups.includes(group));
  const button = (selector, act, ...label) => h(selector, { onclick: () => act(approval) }, label);
  return [
    h("p", outlook(approval)),
    mayDecide &&
      h(
        "div.actions",
        (state === "pending" || state === "approved") && button("button.wary", deny, "Deny"),
        state === "pending" &&
          approval.preview &&
          button("button.primary", approve, icon("tick"), "Approve"),
        approval.undo_until && button("button.wary", undo, "Undo"),
      ),
  ];
}
