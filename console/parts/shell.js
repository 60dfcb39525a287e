// What is around every page: the sections, what awaits a decision, and who is signed in.
import { fill, h } from "../lib/dom.js";
import { whole } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { addressOf } from "../lib/route.js";
import { ask } from "../lib/rpc.js";
import { refreshTimes } from "./basics.js";
import { icon } from "./icons.js";

/** @import { Identity, Section } from "../lib/types.js" */

const EVERY_MS = 4000;
const COUNTERS = {
  approvals: async () => (await ask("list_approvals", { brief: true })).approvals.length,
  async changes() {
    const { servers, waiting_skills } = await ask("list_changes");
    return servers.length + waiting_skills.length;
  },
};

export const brand = () =>
  h("div.brand", h("img", { src: "/console/icon.svg", alt: "" }), "Toolgate");

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  const box = document.querySelector("main input[type=search]");
  if (event.key === "/" && box && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    box.focus();
  }
}

/**
 * @param {Section[]} sections
 * @param {Identity} me
 * @param {() => void} signOut
 * @param {AbortSignal} signal
 */
export function shell(sections, me, signOut, signal) {
  const main = h("main", { tabindex: -1 });
  const health = h("p.health", { role: "status" });
  const entries = sections.map((section) => {
    const count = h("span.count");
    const link = h(
      "a",
      { href: addressOf(section.name) },
      icon(section.name),
      h("span", section.title),
      count,
    );
    return { section, count, link };
  });
  let title = "";

  function retitle() {
    const waiting = entries[0].count.textContent;
    document.title = `${waiting && `(${waiting}) `}${title} · Toolgate`;
  }

  function sayHealth(tone, text) {
    if (health.textContent !== text) {
      fill(health, h(`span.dot.${tone}`), h("span", text));
    }
  }

  poll(EVERY_MS, signal, async () => {
    refreshTimes();
    try {
      const { healthy } = await ask("whoami");
      sayHealth(healthy ? "good" : "bad", healthy ? "Gateway healthy" : "Gateway unhealthy");
      for (const { section, count } of entries) {
        const waiting = me.scopes.includes(section.scope) && (await COUNTERS[section.name]?.());
        fill(count, waiting > 0 && whole(waiting));
      }
      signal.aborted || retitle();
    } catch {
      sayHealth("bad", "Not connected");
    }
  });
  document.addEventListener("keydown", onShortcut, { signal });

  const who = h(
    "div.who",
    h("div", h("strong", me.caller_name || me.caller), h("span.muted", `Version ${me.version}`)),
    h(
      "button.quiet",
      { "aria-label": "Sign out", title: "Sign out", onclick: signOut },
      icon("leave"),
    ),
  );
  const element = h(
    "div.shell",
    h("button.skip", { onclick: () => main.focus() }, "Skip to the page"),
    h(
      "header.side",
      brand(),
      h(
        "nav",
        { "aria-label": "Sections" },
        entries.map(({ link }) => link),
      ),
      health,
      who,
    ),
    main,
    h("div.toasts", { role: "status" }),
  );

  /** @type {(section: Section, page: Element, takesFocus: boolean) => void} */
  function show(section, page, takesFocus) {
    for (const entry of entries) {
      entry.link.setAttribute("aria-current", entry.section === section ? "page" : "false");
    }
    title = section.title;
    retitle();
    fill(main, page);
    main.scrollTo(0, 0);
    if (takesFocus) {
      main.focus();
    }
  }
  return { element, show };
}
