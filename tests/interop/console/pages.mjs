// Each page, as someone with every scope uses it.
import assert from "node:assert/strict";
import { assertAccessible, signIn } from "./browser.mjs";
import { CRM_SECRET, HOSTILE, MANY_FILES, MANY_TOOLS } from "./site.mjs";

const HARDENING = '{"site":"shop","protocols":"TLSv1.3"}';
const MOST_ELEMENTS = 3000;

async function confirm({ page, button }, verb) {
  await button(verb).click();
  await button(verb, page.getByRole("dialog")).click();
}

export const checks = {
  async "a request appears by itself, and is approved by keyboard and undone"(scene) {
    const { site, page, text, button } = scene;
    await page.goto(site.console);
    await signIn(page, site.newKey("oncall", "*,admin:*"));
    await text("Nothing is waiting");
    await site.call("nginx.harden_tls", HARDENING);
    await page.getByRole("link", { name: "nginx.harden_tls" }).press("Enter");
    assert.match(await page.locator(".added").first().textContent(), /ssl_protocols TLSv1.3;/);
    await assertAccessible(page);

    for (
      let i = 0;
      !(await page.evaluate(() => document.activeElement.textContent === "Approve"));
      i++
    ) {
      assert(i < 20, "Tab does not reach Approve");
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
    await page.keyboard.type("CHG-7\n");
    await text("It takes effect when the caller repeats");
    assert.equal((await site.call("nginx.harden_tls", HARDENING)).approved_by, "oncall");
    assert.match(site.read("nginx/sites/shop.conf"), /TLSv1.3/);
    await confirm(scene, "Undo");
    await text("The files were put back.");
    assert.doesNotMatch(site.read("nginx/sites/shop.conf"), /TLSv1.3/);
    await button("History").click();
    await page.getByRole("link", { name: /nginx.harden_tls Undone/ }).waitFor();
  },

  async "what a caller wrote is shown as text, digit for digit; a denial carries its reason"({
    site,
    page,
    text,
    button,
    go,
  }) {
    const given = `{"text":${JSON.stringify(HOSTILE)},"account":9007199254740993}`;
    await go(`approvals/${(await site.call("exports.write", given)).approval_id}`);
    await text("invisible or direction-changing");
    const shown = await page.innerText("main");
    assert(shown.includes('<img src=x onerror="document.title=1">U+202Egnp.exeU+200B'), shown);
    assert(shown.includes("9007199254740993"));
    assert.doesNotMatch(await page.content(), /\u202e|\u200b|<img src="?x/);
    await button("Deny").click();
    await page.keyboard.type("not today\n");
    await text("Denied. Nothing was changed.");
    assert.match((await site.call("exports.write", given)).message, /not today/);
  },

  async "100,000 unseen characters are built in parts"({ site, page, text, go }) {
    const given = JSON.stringify({ text: "a\u200b".repeat(100_000) });
    await go(`approvals/${(await site.call("exports.write", given)).approval_id}`);
    await text("invisible or direction-changing");
    assert((await page.locator(".unseen").count()) < 30_000);
    await go("approvals");
  },

  async "a diff of 10,000 files is built in parts, and any file can be found"(scene) {
    const { site, page, text, button, go } = scene;
    await go(`approvals/${(await site.call("exports.reshard")).approval_id}`);
    await text("100 of 10,001 shown");
    assert.match(await page.locator(".file").first().innerText(), /Delete\s.*README/s);
    assert((await page.locator("*").count()) < MOST_ELEMENTS);
    await button("Show more").click();
    await text("200 of 10,001 shown");
    await page.getByLabel("Filter by name").fill(String(MANY_FILES));
    await text(`customer-${MANY_FILES}.csv`);
    await button("Approve").click();
    await text("You agree to all of it");
    await page.keyboard.press("Escape");
  },

  async "5,000 tools are listed in parts, with charts of the calls"({ site, page, text, go }) {
    await site.call("billing.sync");
    await go("tools");
    await text("100 of 5,0");
    await text("The server wiki is offline");
    assert((await page.locator("*").count()) < MOST_ELEMENTS);
    await page.keyboard.press("/");
    await page.keyboard.insertText(`resource ${MANY_TOOLS - 1}`);
    await text(`cloud.describe_${MANY_TOOLS - 1}`);
    await page.getByRole("img", { name: /^Errors: at most [12]\b/ }).waitFor();
    await page.getByRole("img", { name: /^Latency: at most [1-9]/ }).press("ArrowLeft");
    await page.getByLabel("Filter tools").fill("billing");
    await page.getByRole("row", { name: /billing.sync.*Ready.*100%/ }).waitFor();
    await assertAccessible(page);
  },

  async "a tool is tried from a form that its schema gives"({ page, text, button, go }) {
    await go("tools/orders.lookup");
    const order = page.getByLabel("order", { exact: true });
    await order.fill("ten");
    await button("Run").click();
    await text("this must be a number");
    await order.fill("0");
    await button("Run").click();
    await page.locator("[aria-invalid=true]").waitFor();
    await order.fill("9007199254740993");
    await page.getByLabel("region").selectOption("us");
    await page.getByLabel("fields").fill('["total"]');
    await button("Run").click();
    await text('"order": 9007199254740993');
    await text('"region": "us"');
    await assertAccessible(page);
  },

  async "whoever tries a dangerous tool cannot approve that"(scene) {
    const { site, page, text, button, go } = scene;
    await go("tools/exports.write");
    await page.getByLabel("text", { exact: true }).fill("mine");
    await button("Dry run").click();
    await text("1 created");
    await confirm(scene, "Run");
    await page.getByRole("link", { name: "this request" }).click();
    await text("You asked for this");
    assert.equal(await button("Approve").count(), 0);
    assert.throws(() => site.read("exports/report.txt"), { code: "ENOENT" });
  },

  async "a REST call is shown as the request that would be sent, and is tried"(scene) {
    const { site, page, text, button, go } = scene;
    const given = JSON.stringify({ id: HOSTILE });
    await go(`approvals/${(await site.call("crm.deleteAccount", given)).approval_id}`);
    await text('"method": "DELETE"');
    await text("/v1/accounts/%3Cimg");
    assert(!(await page.content()).includes(CRM_SECRET));
    await assertAccessible(page);
    await confirm(scene, "Approve");
    await text("It takes effect when the caller repeats");
    assert.equal((await site.call("crm.deleteAccount", given)).status, "success");

    await go("tools/crm.getAccount");
    await text("REST, crm");
    await page.getByLabel("id", { exact: true }).fill("7");
    await button("Dry run").click();
    await text('"method": "GET"');
    assert.doesNotMatch(site.read("servers/crm/journal"), /GET/);
    await button("Run").click();
    await text('"request": "GET /v1/accounts/7"');
    assert(!(await page.content()).includes(CRM_SECRET));
  },

  async "a definition is accepted only as it was shown"(scene) {
    const { site, page, text, button, go } = scene;
    await site.rewordNotes(`Search the team's notes.${HOSTILE}`);
    await go("changes");
    await text("invisible or direction-changing");
    await assertAccessible(page);
    await site.rewordNotes("Search all the team's notes.");
    await confirm(scene, "Accept");
    await text("is not what was shown");
    await button("Cancel").click();
    assert.match((await site.call("notes.search")).message, /withheld/);
    await text("Search all the team's notes.");
    await confirm(scene, "Accept");
    await text("All is as it was accepted");
    assert.equal((await site.call("notes.search")).status, "success");
  },

  async "a skill's edit is shown and accepted"(scene) {
    const { site, page, text, go } = scene;
    site.editSkill("Read the alert.\nPage the owner twice.");
    await go("changes/skill%3Atriage");
    assert.equal(await page.locator(".added mark").innerText(), "owner twice.");
    await confirm(scene, "Accept");
    await text("Version 2");
    assert.match((await site.call("skill_triage", '{"task":"go"}')).data.instructions, /twice/);
  },

  async "the audit trail is searched, and read page by page"({ site, page, text, button, go }) {
    await Promise.all(Array.from({ length: 101 }, () => site.call("notes.search")));
    await go("audit?tool=notes.search&status=success");
    await button("Load older records").click();
    await page.locator("tbody tr").nth(101).waitFor();
    await page.getByLabel("Status").selectOption("");
    await page.getByLabel("Tool", { exact: true }).fill("");
    await page.getByLabel("Method").fill("approval.approve");
    await page.getByLabel("From").fill("2020-01-01T00:00");
    await button("Search").click();
    await page
      .getByRole("row", { name: /oncall/ })
      .getByRole("button")
      .last()
      .click();
    await text("CHG-7");
    await assertAccessible(page);
    await page.keyboard.press("Escape");
    await page.getByLabel("Until").fill("2020-01-02T00:00");
    await button("Search").click();
    await text("No record matches");
  },

  async "callers are listed with their rights and calls, and a grant is given and revoked"(scene) {
    const { site, page, text, button, go } = scene;
    await go(`approvals/${(await site.call("exports.write", '{"text":"a"}')).approval_id}`);
    await button("Approve").click();
    await page.getByLabel("Allow").selectOption({ index: 1 });
    await button("Approve", page.getByRole("dialog")).click();
    await text("It takes effect when the caller repeats");
    await go("callers");
    await page.getByRole("row", { name: /^agent Active \* – 1\d\d / }).waitFor();
    await assertAccessible(page);
    await confirm(scene, "Revoke");
    await text("Revoked: exports.write for agent");
    assert.deepEqual(JSON.parse(site.toolgate("approval", "list", "--json")).grants, []);
  },
};
