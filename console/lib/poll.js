// Keeps something up to date.

const wakers = new Set();

/** After an act, so that its effect shows everywhere at once. */
export function pollNow() {
  wakers.forEach((wake) => wake());
}

/**
 * Runs `step` now, and then a while after each time that it has ended. It handles its own failures.
 * @param {number} everyMs
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} step
 */
export async function poll(everyMs, signal, step) {
  while (!signal.aborted) {
    let wake;
    const woken = new Promise((resolve) => wakers.add((wake = resolve)));
    await step();
    const timer = setTimeout(wake, everyMs);
    await woken;
    clearTimeout(timer);
    wakers.delete(wake);
  }
}

document.addEventListener("visibilitychange", () => document.hidden || pollNow());
