// Every tool, with its health and its share of the calls.
import { fill, h, refill } from "../lib/dom.js";
import { counted, percent, sentence, whole } from "../lib/format.js";
import { addressOf } from "../lib/route.js";
import { ask } from "../lib/rpc.js";
import {
  ago,
  badge,
  choice,
  notice,
  pageHead,
  searchBox,
  select,
  toneOf,
} from "../parts/basics.js";
import { table } from "../parts/paged.js";
import { empty, live } from "../parts/states.js";
import { traffic } from "../parts/traffic.js";
import { describedAs, sourceName, toolPage } from "./tool.js";

const EVERY_MS = 10_000;
const isUnwell = ({ status }) => status !== "ready" && status !== "disabled";
const KINDS = { all: () => true, unwell: isUnwell, dangerous: (tool) => tool.dangerous };
const ORDERS = {
  calls: (a, b) => isUnwell(b) - isUnwell(a) || b.calls - a.calls,
  failed: (a, b) => b.failed - a.failed,
  name: () => 0,
};

const nameCell = ({ name, dangerous, description }) => [
  h("a.name", { href: addressOf("tools", name) }, name),
  dangerous && h("span.tag", "needs approval"),
  h("p.muted.clipped", description.split("\n")[0]),
];

/** @type {import("../parts/paged.js").Column<any>[]} */
export const ACTIVITY = [
  {
    title: "Calls, 24 h",
    style: "figure.optional",
    cell: ({ calls }) => (calls ? whole(calls) : "–"),
  },
  {
    title: "Failed",
    style: "figure.minor",
    cell: ({ calls, failed }) => (failed ? h("span.alarming", percent(failed / calls)) : "–"),
  },
  {
    title: "Refused",
    style: "figure.minor",
    cell: ({ refused }) => (refused ? whole(refused) : "–"),
  },
  { title: "Last call", style: "figure.minor", cell: ({ last_call_at }) => ago(last_call_at) },
];

const COLUMNS = [
  { title: "Tool", style: "lead", cell: nameCell },
  { title: "Health", cell: ({ status }) => badge(status) },
  { title: "Source", style: "minor", cell: ({ source }) => sourceName(source) },
  ...ACTIVITY,
];

const serverNotice = ({ name, state, trouble }) =>
  state !== "ready" &&
  state !== "disabled" &&
  notice(toneOf(state), h("strong", `The server ${name} is ${state}. `), sentence(trouble ?? ""));

/** A server's descriptions are inside its definitions, which are large, so they are read only once. */
async function readDescriptions(signal) {
  const { tools } = await ask("survey_tools", { definitions: true }, signal);
  return new Map(
    tools.map(({ name, definition }) => [name, describedAs(JSON.parse(definition ?? "{}"))]),
  );
}

/** @param {import("../lib/types.js").Visit} visit */
export function toolsPage(visit) {
  if (visit.route.subject) {
    return toolPage(visit);
  }
  const about = h("span", "…");
  const place = h("div");
  const charts = traffic(undefined, visit.signal);
  const wanted = { words: "", kind: "all", order: "calls" };
  const troubles = h("div.stack");
  let descriptions;
  let tools = [];
  let shown = { count: 100 };

  function list() {
    const words = wanted.words.split(/\s+/);
    const matches = ({ name, description }) => {
      const text = `${name} ${description}`.toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const found = tools.filter(KINDS[wanted.kind]).filter(matches).sort(ORDERS[wanted.order]);
    const none =
      tools.length > 0
        ? empty("audit", "No tool matches", "Try fewer words, or another filter.")
        : empty(
            "tools",
            "No tools yet",
            "Tools are declared in files on the gateway's host, never from here.",
          );
    refill(place, found.length > 0 ? table("Tools", COLUMNS, found, shown) : none);
  }

  function narrow(by) {
    Object.assign(wanted, by);
    shown = { count: 100 };
    list();
  }

  function onAnswer(answer) {
    tools = answer.tools.map((tool) => ({
      ...tool,
      description: tool.description || (descriptions.get(tool.name) ?? ""),
    }));
    fill(troubles, answer.servers.map(serverNotice));
    const unwell = tools.filter(isUnwell).length;
    fill(
      about,
      counted(tools.length, "tool"),
      unwell > 0 && `, ${whole(unwell)} in need of attention`,
    );
    list();
  }

  const toolbar = h(
    "div.toolbar",
    searchBox("Filter tools", (words) => narrow({ words })),
    choice(
      "Which tools",
      [
        ["all", "All"],
        ["unwell", "Not ready"],
        ["dangerous", "Dangerous"],
      ],
      (kind) => narrow({ kind }),
    ),
    select(
      [
        ["calls", "Not ready, then busiest"],
        ["failed", "Most failures"],
        ["name", "By name"],
      ],
      {
        "aria-label": "Order",
        onchange: ({ target }) => narrow({ order: target.value }),
      },
    ),
  );
  async function get() {
    descriptions ??= await readDescriptions(visit.signal);
    return ask("survey_tools");
  }
  const state = live(EVERY_MS, visit.signal, get, onAnswer);
  return {
    element: h(
      "div.page",
      pageHead("Tools", about, charts.control),
      troubles,
      charts.element,
      toolbar,
      state,
      place,
    ),
  };
}
