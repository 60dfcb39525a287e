// The key, the page's policy, and what is shown when the gateway refuses or has gone.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { assertAccessible, signIn } from "./browser.mjs";

const stored = (page) =>
  page.evaluate(() => [document.cookie, localStorage.length, sessionStorage.length]);

export const checks = {
  async "the browser refuses markup from a string, and a request to another origin"({
    page,
    faults,
  }) {
    await assert.rejects(
      page.evaluate(() => (document.body.innerHTML = "<b>")),
      /TrustedHTML/,
    );
    const directive = await page.evaluate(
      () =>
        new Promise((resolve) => {
          addEventListener(
            "securitypolicyviolation",
            (event) => event.blockedURI.startsWith("http") && resolve(event.violatedDirective),
          );
          fetch(`http://localhost:${location.port}/health`).catch(() => {});
        }),
    );
    assert.equal(directive, "connect-src");
    await page.reload();
    faults.length = 0;
  },

  async "a wrong key, an agent's and a pasted sentence are each refused, with the reason"({
    site,
    page,
    text,
  }) {
    const keys = {
      "unknown, expired or revoked": "tg_0",
      "for agents only": site.read("state/agent.key"),
      "no key": "a é",
    };
    for (const [reason, key] of Object.entries(keys)) {
      await signIn(page, key);
      await text(reason);
    }
    await assertAccessible(page);
  },

  async "a key is stored only in the tab, if asked; it sees what its scopes allow, until revoked"({
    site,
    page,
    text,
    button,
    go,
  }) {
    assert.deepEqual(await stored(page), ["", 0, 0]);
    await page.getByLabel("Keep it in this tab").check();
    await signIn(page, site.newKey("reader", "admin:read"));
    await button("Sign out").waitFor();
    await page.reload();
    await go("tools/orders.lookup");
    await text("admin:try");
    await go("approvals");
    await text("--scopes admin:approve");
    assert.equal(site.toolgate("audit", "export", "--caller", "reader"), "");
    site.toolgate("key", "revoke", "reader");
    await go("callers");
    await text("no longer accepted");
    assert.deepEqual(await stored(page), ["", 0, 0]);
  },

  async "a request for other approvers has no diff and no buttons"({
    site,
    page,
    text,
    button,
    go,
  }) {
    await go(`approvals/${(await site.call("billing.refund")).approval_id}`);
    await signIn(page, site.read("state/admin.key"));
    await text("It needs a key of: finance");
    assert.equal(await page.locator(".decision button").count(), 0);
    await button("Sign out").click();
  },

  async "another page cannot frame it"({ site, page }) {
    const framer = createServer((_, response) =>
      response.end(`<!doctype html><iframe src="${site.console}"></iframe>`),
    );
    await once(framer.listen(0, "127.0.0.1"), "listening");
    const other = await page.context().browser().newPage();
    const refusal = other.waitForEvent("console", (message) =>
      message.text().includes("frame-ancestors"),
    );
    await other.goto(`http://127.0.0.1:${framer.address().port}`);
    await refusal;
    await other.close();
    framer.close();
  },

  async "a gateway that has stopped is reported"({ site, page, text, go }) {
    await signIn(page, site.read("state/admin.key"));
    await text("Gateway healthy");
    site.gateway.kill();
    assert.deepEqual(await once(site.gateway, "exit"), [0, null]);
    await go("audit");
    await text("The gateway did not answer");
  },
};
