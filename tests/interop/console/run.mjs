// The console, in one browser and against one gateway. The checks run in order.
// Usage: node run.mjs BUILD_DIR
import assert from "node:assert/strict";
import { launch } from "./browser.mjs";
import { checks as guards } from "./guards.mjs";
import { checks as pages } from "./pages.mjs";
import { startSite } from "./site.mjs";
import { checks as texts } from "./texts.mjs";

const [site, browser] = await Promise.all([startSite(process.argv[2]), launch()]);
const page = await browser.newPage({ reducedMotion: "reduce" });
const faults = [];
page.setDefaultTimeout(15_000);
page.on("pageerror", (error) => faults.push(error.message));
page.on(
  "console",
  (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()),
);
page.on(
  "request",
  (request) => request.url().startsWith(new URL(site.console).origin) || faults.push(request.url()),
);

const scene = {
  site,
  page,
  faults,
  text: (text) => page.getByText(text).first().waitFor(),
  button: (name, within = page) => within.getByRole("button", { name, exact: true }),
  go: (address) => page.goto(`${site.console}#/${address}`),
};

let status = 0;
for (const [name, check] of Object.entries({ ...texts, ...pages, ...guards })) {
  const began = Date.now();
  try {
    await check(scene);
    assert.deepEqual(faults, []);
    console.log(`ok    ${name} (${Date.now() - began} ms)`);
  } catch (error) {
    console.error(
      `FAIL  ${name}\n${error.stack}\n${faults.join("\n")}\n${await page.innerText("body")}`,
    );
    status = 1;
    break;
  }
}
await browser.close();
process.exit(status);
