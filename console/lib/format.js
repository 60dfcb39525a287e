// Numbers, sizes and times for people.

const WHOLE = new Intl.NumberFormat("en");
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const MOMENT = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" });
const CLOCK = new Intl.DateTimeFormat("en", { timeStyle: "short", hourCycle: "h23" });
const SPANS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
];
const SIZES = [
  ["GiB", 2 ** 30],
  ["MiB", 2 ** 20],
  ["KiB", 2 ** 10],
  ["B", 1],
];

const unitFor = (amount, units) => units.find(([, size]) => amount >= size) ?? units.at(-1);

/** @param {number} number */
export const whole = (number) => WHOLE.format(number);

/** @type {(number: number, noun: string) => string} */
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} share  of 1 */
export const percent = (share) => `${ROUGH.format(share * 100)}%`;

/** @param {number} size */
export function bytes(size) {
  const [name, unit] = unitFor(size, SIZES);
  return `${ROUGH.format(size / unit)} ${name}`;
}

/** @param {?number} ms */
export const latency = (ms) =>
  typeof ms !== "number"
    ? "–"
    : ms < 1000
      ? `${ROUGH.format(ms)} ms`
      : `${ROUGH.format(ms / 1000)} s`;

/** @param {number} ms */
export function duration(ms) {
  const [name, unit] = unitFor(ms / 1.5, SPANS);
  return `${Math.round(ms / unit)} ${name}`;
}

/** @param {string} time */
export function relative(time) {
  const ahead = Date.parse(time) - Date.now();
  if (ahead > 5000) {
    return `in ${duration(ahead)}`;
  }
  return ahead > -90_000 ? "just now" : `${duration(-ahead)} ago`;
}

/** @param {string} time  shown in the browser's zone, as is `clock` */
export const moment = (time) => MOMENT.format(new Date(time));

/** @param {number} ms */
export const clock = (ms) => CLOCK.format(ms);

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
