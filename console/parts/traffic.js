// The charts of one tool's calls, or of all.
import { fill, h } from "../lib/dom.js";
import { latency, whole } from "../lib/format.js";
import { ask } from "../lib/rpc.js";
import { choice } from "./basics.js";
import { chart } from "./chart.js";
import { live } from "./states.js";

const EVERY_MS = 10_000;
const PERIODS = [
  ["hour", "Last hour"],
  ["day", "Last 24 hours"],
];

const inMs = (us) => (us === undefined ? us : us / 1000);

/** @type {import("./chart.js").Kind[]} */
const KINDS = [
  {
    title: "Calls",
    show: whole,
    measures: [{ name: "All", tone: "info", value: ({ calls }) => calls }],
  },
  {
    title: "Errors",
    show: whole,
    measures: [
      { name: "Failed", tone: "bad", value: ({ failed }) => failed },
      { name: "Refused", tone: "warn", value: ({ refused }) => refused },
    ],
  },
  {
    title: "Latency",
    show: latency,
    isLine: true,
    measures: [
      { name: "p50", tone: "info", value: ({ p50_us }) => inMs(p50_us) },
      { name: "p95", tone: "plain", value: ({ p95_us }) => inMs(p95_us) },
    ],
  },
];

/**
 * @param {string | undefined} tool
 * @param {AbortSignal} signal
 */
export function traffic(tool, signal) {
  const charts = KINDS.map(chart);
  const place = h("div.charts");
  let period = "hour";
  let series;

  function draw(wanted, answer) {
    [period, series] = [wanted, answer];
    if (series) {
      charts.forEach((each) => each.draw(series[period]));
      place.hasChildNodes() ||
        fill(
          place,
          charts.map(({ element }) => element),
        );
    }
  }

  const state = live(
    EVERY_MS,
    signal,
    () => ask("tool_series", { tool }),
    (answer) => draw(period, answer),
  );
  return {
    control: choice("Period", PERIODS, (wanted) => draw(wanted, series)),
    element: [state, place],
  };
}
