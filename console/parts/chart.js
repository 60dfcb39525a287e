// One chart over time. The pointer or the arrow keys read a point out.
import { fill, h, svg } from "../lib/dom.js";
import { clock } from "../lib/format.js";

/**
 * @typedef {{from: string, step_ms: number, points: object[]}} Period
 * @typedef {{name: string, tone: string, value: (point: any) => number | undefined}} Measure
 * @typedef {{title: string, measures: Measure[], show: (value: number) => string, isLine?: boolean}} Kind
 */

const HEIGHT = 100;
const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

/** A round number at or above `most`, whose half is round too. */
function ceiling(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return [1, 2, 4, 6, 8, 10].find((factor) => factor * power >= most) * power;
}

function bars(columns, measures, scale) {
  return columns.map((values, x) => {
    let y = HEIGHT;
    return values.map((value, i) => {
      const height = value * scale;
      y -= height;
      return value > 0 && svg(`rect.${measures[i].tone}`, { x: x + 0.15, y, width: 0.7, height });
    });
  });
}

/** A point without neighbours is drawn as a dot. */
function lines(columns, measures, scale) {
  return measures.map(({ tone }, i) => {
    const moves = columns.map((values, x) => {
      const to = `${x + 0.5} ${HEIGHT - values[i] * scale}`;
      return values[i] === undefined
        ? ""
        : columns[x - 1]?.[i] === undefined
          ? `M${to}h.01`
          : `L${to}`;
    });
    return svg(`path.${tone}`, { d: moves.join("") });
  });
}

/** @param {Kind} kind */
export function chart({ title, measures, show, isLine }) {
  const readout = h("p.readout", { "aria-live": "polite" });
  const heights = h("div.heights", { "aria-hidden": "true" });
  const times = h("div.times", { "aria-hidden": "true" });
  const cursor = svg("rect.cursor", { height: HEIGHT, width: 0 });
  const plot = svg("svg.plot", { preserveAspectRatio: "none", tabindex: 0, role: "img" });
  const nothing = h("p.nothing", "None in this period");
  let columns = [];
  let timeAt;
  let chosen;

  function read(x) {
    chosen = x === undefined ? x : Math.max(0, Math.min(x, columns.length - 1));
    const values = columns[chosen];
    cursor.setAttribute("x", chosen ?? 0);
    cursor.setAttribute("width", values ? 1 : 0);
    const entry = ({ name, tone }, i) =>
      h("span", h(`i.dot.${tone}`), name, values && h("strong", show(values[i])));
    fill(readout, measures.map(entry), values && h("span", timeAt(chosen)));
  }

  plot.addEventListener("pointermove", ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    read(Math.floor(((clientX - left) / width) * columns.length));
  });
  plot.addEventListener(
    "keydown",
    ({ key }) => STEPS[key] && read((chosen ?? Infinity) + STEPS[key]),
  );
  plot.addEventListener("focus", () => read(chosen ?? Infinity));
  plot.addEventListener("pointerleave", () => read());
  plot.addEventListener("blur", () => read());

  /** @param {Period} period */
  function draw({ from, step_ms, points }) {
    columns = points.map((point) => measures.map(({ value }) => value(point)));
    timeAt = (x) => clock(Date.parse(from) + x * step_ms);
    const heightOf = (values) =>
      values.reduce((sum, value = 0) => (isLine ? Math.max(sum, value) : sum + value), 0);
    const most = Math.max(...columns.map(heightOf));
    const top = ceiling(isLine ? most || 10 : Math.max(most, 2));
    plot.setAttribute("viewBox", `0 0 ${columns.length} ${HEIGHT}`);
    plot.setAttribute(
      "aria-label",
      `${title}: at most ${show(most)}. The arrow keys read each point.`,
    );
    fill(plot, cursor, (isLine ? lines : bars)(columns, measures, HEIGHT / top));
    fill(
      heights,
      [top, top / 2, 0].map((value) => h("span", show(value))),
    );
    fill(
      times,
      [0, columns.length / 2, columns.length - 1].map((x) => h("span", timeAt(x))),
    );
    nothing.hidden = most > 0;
    read(chosen);
  }

  return {
    element: h("figure.card.chart", h("figcaption", title), readout, heights, plot, nothing, times),
    draw,
  };
}
