// One request for approval. Its arguments and preview never change, and are built once.
import { fill, h, refill } from "../lib/dom.js";
import { prettyLines } from "../lib/json.js";
import { ask, sourceOf } from "../lib/rpc.js";
import { ago, auditLink, badge, block, facts, notice, toneOf } from "../parts/basics.js";
import { jsonView, unseenWarning } from "../parts/code.js";
import { previewTexts, previewView } from "../parts/preview.js";
import { awaited, empty } from "../parts/states.js";
import { decisionBar } from "./decision.js";

/** @import { Answer, Identity } from "../lib/types.js" */

/** @param {Answer} approval */
function head(approval) {
  const { approval_id, state, decided_by, reason, failure } = approval;
  const isOpen = state === "pending" || state === "approved";
  return [
    h("div.title", h("h2", approval.tool), badge(state), h("code.muted.id", approval_id)),
    facts([
      ["Caller", approval.caller],
      ["Asked", ago(approval.created_at)],
      ["Expires", isOpen && ago(approval.expires_at)],
      ["Decided by", decided_by && [decided_by, ", ", ago(approval.decided_at)]],
      ["Approvers", approval.approvers.join(", ")],
      ["Request", auditLink({ req_id: approval.req_id }, approval.req_id.slice(0, 12))],
    ]),
    approval.asked_because &&
      notice("info", h("strong", "Approval was asked for: "), approval.asked_because),
    approval.ran_before && notice("warn", "The same call has run before."),
    reason && notice("plain", h("strong", "Reason given: "), reason),
    failure && toneOf(state) !== "good" && notice("bad", failure),
  ];
}

function withheld({ problem, caller, approvers }, me) {
  if (problem) {
    return empty("bad", "The preview cannot be read", problem);
  }
  return caller === me.caller
    ? empty(
        "lock",
        "You asked for this",
        "Someone else must review it. Its diffs are for them alone.",
      )
    : empty("lock", "This is for other approvers", `It needs a key of: ${approvers.join(", ")}.`);
}

function contents(answer) {
  const { preview } = answer.approvals[0];
  const given = sourceOf(answer, "approvals", 0, "arguments");
  return [
    unseenWarning([...prettyLines(given), ...previewTexts(preview)]),
    block("Arguments", jsonView(given)),
    previewView(answer, "approvals", 0, "preview"),
  ];
}

/**
 * @param {string} id
 * @param {Identity} me
 */
export function approvalView(id, me) {
  const top = h("header.stack");
  const bar = h("footer.decision");
  let shown;
  let latest = [];

  /** @param {Answer[]} approvals  as they now stand */
  function follow(approvals) {
    latest = approvals;
    const now = shown && approvals.find(({ approval_id }) => approval_id === shown.approval_id);
    if (now && (now.state !== shown.state || now.undo_until !== shown.undo_until)) {
      draw({ ...shown, ...now });
    }
  }

  function draw(approval) {
    shown = approval;
    const hadFocus = bar.contains(document.activeElement);
    refill(top, head(approval));
    fill(bar, decisionBar(approval, me));
    if (hadFocus) {
      bar.closest("[tabindex]").focus({ preventScroll: true });
    }
  }

  const element = awaited(async () => {
    const before = latest;
    const answer = await ask("list_approvals", { approval_id: id });
    draw(answer.approvals[0]);
    follow(latest === before ? [] : latest);
    return [top, shown.preview ? contents(answer) : withheld(shown, me), bar];
  });
  return { element, follow };
}
