import { svg } from "../lib/dom.js";

const RING = "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0";
const PATHS = {
  approvals: "M3 13l3-8h12l3 8v6H3zM3 13h5l2 3h4l2-3h5",
  tools: "M3 4h18v16H3zM7 9l3 3-3 3M13 15h4",
  changes: "M5 3h10l4 4v14H5zM9 10h6M12 7v6M9 17h6",
  audit: "M17 10a7 7 0 1 1-14 0 7 7 0 0 1 14 0M15 15l6 6",
  callers: "M16 8a4 4 0 1 1-8 0 4 4 0 0 1 8 0M4 21c0-4 3-6 8-6s8 2 8 6",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  leave: "M10 4H4v16h6M10 12h11M17 8l4 4-4 4",
  back: "M15 5l-7 7 7 7",
  tick: "M5 13l5 5 9-11",
  good: `${RING}M8 12l3 3 5-6`,
  info: `${RING}M12 11v5M12 8v.01`,
  plain: `${RING}M12 11v5M12 8v.01`,
  warn: "M12 3l10 17H2zM12 10v4M12 17v.01",
  bad: `${RING}M9 9l6 6M15 9l-6 6`,
};

/** @param {keyof typeof PATHS} name */
export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
