// One tool: how it is doing, what it may reach, and a form to try it.
import { h, refill } from "../lib/dom.js";
import { latency, percent, whole } from "../lib/format.js";
import { addressOf } from "../lib/route.js";
import { ask, sourceOf } from "../lib/rpc.js";
import {
  auditLink,
  backTo,
  badge,
  block,
  chips,
  facts,
  notice,
  pageHead,
} from "../parts/basics.js";
import { commandView, jsonView } from "../parts/code.js";
import { table } from "../parts/paged.js";
import { awaited, live, needs } from "../parts/states.js";
import { traffic } from "../parts/traffic.js";
import { trialForm } from "./trial.js";

const EVERY_MS = 10_000;
const SHOWN_LINES = 6; // of a description; the definition has all of it
const BACKENDS = [
  {
    title: "Backend",
    style: "lead",
    cell: ({ backend, problem }) => [backend, h("p.muted", problem)],
  },
  { title: "Health", cell: ({ status }) => badge(status) },
  { title: "Breaker", cell: ({ breaker }) => breaker },
];

const SOURCES = { local: "Command", mcp: "MCP", openapi: "REST", skill: "Skill" };

/** @param {string} source */
export const sourceName = (source) => SOURCES[source] ?? source;

/** @param {?{description?: unknown}} definition */
export const describedAs = (definition) =>
  typeof definition?.description === "string" ? definition.description : "";

function figures({ calls, success_rate, latency_ms, retried, errors }) {
  const failures = Object.entries(errors).map(([code, count]) => `${code} ${whole(count)}`);
  return facts([
    ["Calls since start", whole(calls)],
    ["Succeeded", success_rate === null ? "–" : percent(success_rate)],
    ["Median", latency(latency_ms.p50)],
    ["p99", latency(latency_ms.p99)],
    ["Retried", whole(retried)],
    ["Errors", failures.length > 0 && chips(failures)],
  ]);
}

const folded = (title, source) =>
  source && source !== "null" && h("details.fold", h("summary", title), jsonView(source));

function declaration(tool) {
  return [
    facts([
      ["Source", [sourceName(tool.source), tool.server && `, ${tool.server}`]],
      ["Scope", chips([tool.required_scope])],
      [
        "Effect",
        tool.dangerous ? "Needs approval" : tool.read_only ? "Read-only" : "May change things",
      ],
      ["Time limit", latency(tool.timeout_ms)],
      ["Breaker", tool.breaker !== "closed" && tool.breaker],
      ["Version", tool.version],
      ["Tags", tool.tags.length > 0 && chips(tool.tags)],
    ]),
    facts([
      ["Declared in", h("code", tool.file)],
      ["Hook", tool.hook && h("code", tool.hook)],
    ]),
    tool.command && commandView(tool.command),
    tool.backends.length > 0 && table("Backends", BACKENDS, tool.backends),
    folded("Sandbox", sourceOf(tool, "sandbox")),
    folded("Definition", sourceOf(tool, "definition")),
  ];
}

/** @param {import("../lib/types.js").Visit} visit */
export function toolPage({ me, route, signal }) {
  const content = awaited(async () => {
    const tool = await ask("show_tool", { tool: route.subject });
    if (!tool.name) {
      throw new Error(`'${route.subject}' is a server, not a tool.`);
    }
    const charts = traffic(tool.name, signal);
    const totals = h("div.card.figures");
    const trial = me.scopes.includes("admin:try")
      ? trialForm(tool, signal)
      : h("p.muted", needs("admin:try"));
    const review =
      tool.status === "withheld" && h("a", { href: addressOf("changes") }, "Review changes");
    return [
      pageHead(
        [tool.name, badge(tool.status)],
        (tool.description || describedAs(tool.definition))
          .split("\n", SHOWN_LINES)
          .map((line) => h("span.line", line)),
        charts.control,
      ),
      tool.problem && notice("warn", h("p", tool.problem), review),
      live(
        EVERY_MS,
        signal,
        () => ask("tool_stats", { tool: tool.name }),
        (stats) => refill(totals, figures(stats)),
      ),
      totals,
      charts.element,
      h(
        "div.halves",
        h("div.card.padded", block("Try it", trial)),
        h(
          "div.card.padded",
          block(
            "Declaration",
            declaration(tool),
            auditLink({ tool: tool.name }, "Its calls in the audit trail"),
          ),
        ),
      ),
    ];
  });
  return { element: h("div.page", backTo("tools", "Tools"), content) };
}
