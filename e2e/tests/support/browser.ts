// Real Chromium. A page that throws, or breaks its content security policy, fails its test.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { expect } from "vitest";
import { DEMO_DIR } from "./settings";
import { test as base } from "./space";

function findChromium() {
  const names = ["chromium", "google-chrome"];
  const places = process.env.PATH.split(":").flatMap((folder) => names.map((name) => join(folder, name)));
  return process.env.CHROMIUM ?? places.find(existsSync);
}

export const test = base.extend({
  browser: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
    async ({}, use) => {
      // No name resolves beyond this machine.
      const names =
        "--host-resolver-rules=MAP *.test 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
      const browser = await chromium.launch({
        executablePath: findChromium(),
        args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", names],
      });
      await use(browser);
      await browser.close();
    },
    { scope: "file" },
  ],
  page: async ({ browser, task }, use) => {
    const context = await browser.newContext({ viewport: { width: 1200, height: 720 }, ignoreHTTPSErrors: true });
    context.setDefaultTimeout(60_000);
    const page = await context.newPage();
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (line) => line.text().includes("Content Security Policy") && problems.push(line.text()));
    await use(page);
    if (task.result?.errors) await screenshot(page, `failed ${task.name}`);
    await context.close();
    expect(problems).toEqual([]);
  },
});

export function screenshot(page, name) {
  return page.screenshot({ path: join(DEMO_DIR, "screenshots", `${name.replace(/\W+/g, "-")}.png`) });
}

export function terminalShows(page, text) {
  return page.locator(".xterm-rows", { hasText: text }).waitFor();
}

/** Waits for a prompt, then types a line. */
export async function typeLine(page, line) {
  await terminalShows(page, /[#$]\s*$/);
  await page.locator(".xterm").click();
  await page.keyboard.type(`${line}\n`);
}
