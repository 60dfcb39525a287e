// Signs in, and then shows the page that the address names.
import { forgetKey, hasKey } from "./lib/key.js";
import { currentRoute } from "./lib/route.js";
import { ask, whenKeyIsRefused } from "./lib/rpc.js";
import { approvalsPage } from "./pages/approvals.js";
import { auditPage } from "./pages/audit.js";
import { callersPage } from "./pages/callers.js";
import { changesPage } from "./pages/changes.js";
import { signInPage } from "./pages/sign-in.js";
import { toolsPage } from "./pages/tools.js";
import { shell } from "./parts/shell.js";
import { forbidden } from "./parts/states.js";

/** @import { Identity, Page, Section } from "./lib/types.js" */

/** @type {Section[]} */
const SECTIONS = [
  { name: "approvals", title: "Approvals", scope: "admin:approve", open: approvalsPage },
  { name: "tools", title: "Tools", scope: "admin:read", open: toolsPage },
  { name: "changes", title: "Changes", scope: "admin:read", open: changesPage },
  { name: "audit", title: "Audit", scope: "admin:audit", open: auditPage },
  { name: "callers", title: "Callers", scope: "admin:read", open: callersPage },
];

let session = new AbortController();

/** @param {string} [why] */
function signOut(why) {
  session.abort();
  forgetKey();
  document.title = "Sign in · Toolgate";
  document.body.replaceChildren(signInPage(begin, why));
  document.querySelector("input").focus();
}

/** @param {Identity} me */
function begin(me) {
  session = new AbortController();
  const frame = shell(SECTIONS, me, () => signOut(), session.signal);
  const home = SECTIONS.find(({ scope }) => me.scopes.includes(scope)) ?? SECTIONS[0];
  /** @type {{section: Section, page: Page, visit: AbortController} | undefined} */
  let shown;

  function follow() {
    const route = currentRoute();
    const section = SECTIONS.find(({ name }) => name === route.section) ?? home;
    if (shown?.section !== section || !shown.page.select) {
      shown?.visit.abort();
      const visit = new AbortController();
      const signal = AbortSignal.any([visit.signal, session.signal]);
      const page = me.scopes.includes(section.scope)
        ? section.open({ me, route, signal })
        : { element: forbidden(section.scope) };
      frame.show(section, page.element, shown !== undefined);
      shown = { section, page, visit };
    }
    shown.page.select?.(route.subject);
  }

  document.body.replaceChildren(frame.element);
  addEventListener("hashchange", follow, { signal: session.signal });
  whenKeyIsRefused(() => signOut("The key is no longer accepted. Sign in again."), session.signal);
  follow();
}

if (hasKey()) {
  ask("whoami").then(begin, (error) => signOut(error.message));
} else {
  signOut();
}
