// What stands in the place of content: while it loads, when there is none, and when it cannot be had.
import { fill, h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { poll, pollNow } from "../lib/poll.js";
import { notice } from "./basics.js";
import { icon } from "./icons.js";

/** @import { Child } from "../lib/types.js" */

/** @type {(symbol: string, title: string, ...about: Child[]) => Element} */
export const empty = (symbol, title, ...about) =>
  h("div.empty", icon(symbol), h("h2", title), h("p", about));

export const loading = () =>
  h("div.loading", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

/** @param {string} scope */
export const needs = (scope) => ["This needs a key with the scope ", h("code", scope), ". "];

/** @param {string} scope */
export const forbidden = (scope) =>
  empty(
    "lock",
    "This key may not see this",
    needs(scope),
    "On the gateway's host, make one with ",
    h("code", `toolgate key create NAME --scopes ${scope}`),
  );

/** @type {(error: Error, ...more: Child[]) => Element} */
export const failure = (error, ...more) =>
  h("div", { role: "alert" }, notice("bad", sentence(error.message), more));

const failureWithRetry = (error, onclick) =>
  failure(error, h("button.link", { type: "button", onclick }, "Try again"));

/**
 * A place that fills when `make` has finished.
 * @param {() => Promise<Child>} make
 */
export function awaited(make) {
  const place = h("div.stack");
  function attempt() {
    fill(place, loading());
    make().then(
      (content) => fill(place, content),
      (error) => fill(place, failureWithRetry(error, attempt)),
    );
  }
  attempt();
  return place;
}

/**
 * Calls `show` with each new answer of `get`. What it returns says when that is late or failing,
 * and is otherwise empty.
 * @template T
 * @param {number} everyMs
 * @param {AbortSignal} signal
 * @param {() => Promise<T>} get
 * @param {(answer: T) => void} show
 */
export function live(everyMs, signal, get, show) {
  const place = h("div.live", loading());
  let last;
  poll(everyMs, signal, async () => {
    let now;
    try {
      const answer = await get();
      now = JSON.stringify(answer);
      if (now !== last && !signal.aborted) {
        fill(place);
        show(answer);
      }
    } catch (error) {
      now = error.message;
      if (now !== last) {
        fill(place, failureWithRetry(error, pollNow));
      }
    }
    last = now;
  });
  return place;
}
