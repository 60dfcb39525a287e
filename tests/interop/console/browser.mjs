// The system's Chromium, and what every page is held to.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { chromium } from "playwright-core";

const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launch() {
  const executablePath = process.env.PATH.split(":")
    .map((folder) => `${folder}/chromium`)
    .find(existsSync);
  assert(executablePath, "there is no chromium on the PATH");
  return chromium.launch({ executablePath, args: QUIET });
}

/** By the keyboard alone. */
export async function signIn(page, key) {
  await page.getByLabel("Key or token").fill(key);
  await page.keyboard.press("Enter");
}

/** Runs in the page: controls without a name, faint text, and whatever is wider than the screen. */
function findBarriers() {
  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  const linear = (value) => (value <= 10 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = ([r, g, b]) =>
    0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  function behind(element) {
    const colour = channels(getComputedStyle(element).backgroundColor);
    return colour.length === 3 ? colour : behind(element.parentElement);
  }
  const barriers = [];
  for (const element of [...document.querySelectorAll("body *")].filter((each) =>
    each.checkVisibility(),
  )) {
    const name = element.ariaLabel || (element.labels?.[0] ?? element).textContent;
    if (
      element.matches("a, button, input, select, textarea, summary, [role=img]") &&
      !name.trim()
    ) {
      barriers.push(`no name: ${element.outerHTML}`);
    }
    if ([...element.childNodes].some((node) => node instanceof Text && node.data.trim())) {
      const pair = [channels(getComputedStyle(element).color), behind(element)].map(luminance);
      if (Math.max(...pair) / Math.min(...pair) < 4.5) {
        barriers.push(`faint: ${element.outerHTML}`);
      }
    }
    if (
      element.matches(".shell, main, .side, .detail") &&
      element.scrollWidth > element.clientWidth
    ) {
      barriers.push(`too wide: ${element.localName}.${element.className}`);
    }
  }
  return barriers;
}

/** Dark and narrow, and then light and wide again. */
export async function assertAccessible(page) {
  for (const [colorScheme, width] of [
    ["dark", 360],
    ["light", 1280],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    assert.deepEqual(await page.evaluate(findBarriers), [], `${page.url()}, ${colorScheme}`);
  }
}
