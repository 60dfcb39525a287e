// Who may call, who has been calling, and who may do so without asking.
import { h, refill } from "../lib/dom.js";
import { ask } from "../lib/rpc.js";
import { ago, auditLink, badge, block, chips, pageHead, searchBox } from "../parts/basics.js";
import { confirmAct } from "../parts/dialog.js";
import { table } from "../parts/paged.js";
import { empty, live } from "../parts/states.js";
import { ACTIVITY } from "./tools.js";

const EVERY_MS = 10_000;

function rights({ scopes = [], groups = [], tools = [], models = [] }) {
  const marked = (what, names) => names.map((name) => `${what} ${name}`);
  return chips([...scopes, ...marked("group", groups), ...marked("only", [...tools, ...models])]);
}

const COLUMNS = [
  {
    title: "Caller",
    style: "short",
    cell: ({ name }) => h("strong", auditLink({ caller: name }, name)),
  },
  { title: "Key", cell: ({ state }) => badge(state ?? "no key") },
  { title: "May use", style: "lead", cell: rights },
  { title: "Expires", style: "minor", cell: ({ expires_at }) => ago(expires_at) },
  ...ACTIVITY,
];

const revoke = ({ id, caller, tool }) =>
  confirmAct({
    title: "Revoke this grant?",
    body: h("p", `${caller} will need an approval for each call of ${tool} again.`),
    verb: "Revoke",
    isGrave: true,
    async act() {
      await ask("revoke_grant", { grant_id: id });
      return `Revoked: ${tool} for ${caller}.`;
    },
  });

const GRANTS = [
  { title: "Caller", style: "short", cell: ({ caller }) => h("strong", caller) },
  { title: "Tool", style: "lead", cell: ({ tool }) => tool },
  { title: "Granted by", style: "minor", cell: ({ granted_by }) => granted_by },
  { title: "Ends", cell: ({ expires_at }) => ago(expires_at) },
  {
    title: "Action",
    style: "figure",
    cell: (grant) => h("button.link", { onclick: () => revoke(grant) }, "Revoke"),
  },
];

/** @param {import("../lib/types.js").Visit} visit */
export function callersPage({ me, signal }) {
  const place = h("div.stack");
  const shown = { count: 100 };
  let [callers, grants, words] = [[], [], ""];

  function list() {
    const found = callers.filter(({ name }) => name.toLowerCase().includes(words));
    refill(
      place,
      found.length > 0
        ? table("Callers", COLUMNS, found, shown)
        : empty("callers", "No caller matches"),
      grants.length > 0 && block("Approved in advance", table("Grants", GRANTS, grants)),
    );
  }

  const get = async () => ({
    grants: me.scopes.includes("admin:approve")
      ? (await ask("list_approvals", { brief: true })).grants
      : [],
    ...(await ask("list_callers")),
  });

  function onAnswer(answer) {
    const byName = new Map(answer.active.map((caller) => [caller.name, caller]));
    answer.keys.forEach((key) => byName.set(key.name, { ...byName.get(key.name), ...key }));
    [callers, grants] = [[...byName.values()], answer.grants];
    list();
  }

  function onWords(typed) {
    words = typed;
    list();
  }

  const about = [
    "Keys are made and revoked on the gateway's host, with ",
    h("code", "toolgate key"),
    ".",
  ];
  const head = pageHead("Callers", about, searchBox("Filter callers", onWords));
  return { element: h("div.page", head, live(EVERY_MS, signal, get, onAnswer), place) };
}
