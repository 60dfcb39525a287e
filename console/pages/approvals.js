// The inbox of requests for approval.
import { add, h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { ask } from "../lib/rpc.js";
import { ago, badge, choice } from "../parts/basics.js";
import { inbox } from "../parts/inbox.js";
import { empty, live } from "../parts/states.js";
import { approvalView } from "./approval.js";

const EVERY_MS = 1000;
const TABS = [
  ["pending", "Pending"],
  ["settled", "History"],
];
const NOTHING = {
  pending: ["good", "Nothing is waiting", "A dangerous call appears here as soon as it is made."],
  settled: ["approvals", "No recent decisions", "Older ones are in the audit trail."],
};

/** @returns {import("../parts/inbox.js").Item} */
const asItem = ({ approval_id, tool, state, caller, summary, created_at }) => ({
  subject: approval_id,
  title: tool,
  mark: badge(state),
  summary: sentence(summary),
  foot: [h("span", caller), ago(created_at)],
});

/** @param {import("../lib/types.js").Visit} visit */
export function approvalsPage({ me, signal }) {
  let approvals = [];
  let tab = "pending";
  let view;
  const open = (id) => (view = approvalView(id, me)).element;
  const box = inbox({ section: "approvals", title: "Approvals", open });

  // The pending are oldest first, so that a new one moves no other.
  function list() {
    const items = approvals
      .filter(({ state }) => (state === "pending") === (tab === "pending"))
      .map(asItem);
    box.list(tab === "pending" ? items : items.reverse(), empty(...NOTHING[tab]));
  }

  function onTab(chosen) {
    tab = chosen;
    list();
  }

  function onAnswer(answer) {
    approvals = answer.approvals;
    list();
    view?.follow(approvals);
  }

  add(box.head, [
    choice("Which approvals", TABS, onTab),
    live(EVERY_MS, signal, () => ask("list_approvals", { all: true, brief: true }), onAnswer),
  ]);
  return box;
}
