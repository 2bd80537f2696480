import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHROMIUM, describeWith, ROOT, succeed } from "../support/system.js";
import { ISOLATED, withBrowser } from "./page.js";

describeWith("Chromium", CHROMIUM, "the demo", () => {
  const open = withBrowser();

  test("trains while the page answers, reads a drawn digit, and runs on WebGPU", async () => {
    await succeed(process.execPath, ["--import=tsx", "demo/pack-digits.js"]);
    await succeed(process.execPath, ["node_modules/vite/bin/vite.js", "build", "demo"]);
    const page = await open((path) => readFileSync(join(ROOT, "out/demo", path)), ISOLATED);
    const [text, formula] = [(id: string) => page.textContent(`#${id}`), await page.inputValue("#formula")];

    await page.click("#train");
    await page.waitForSelector("#status:has-text('Training on wasm')");
    await page.fill("#formula", "x * y ** 2 + exp(w - w)");
    expect([
      await text("value"),
      await text("by-x"),
      await text("by-y"),
      await page.locator("#graph rect").count(),
    ]).toEqual(["3", "4", "2", 8]);
    await page.fill("#formula", "x +");
    expect(await text("mistake")).toContain("found the end");
    await page.fill("#formula", formula);
    await page.waitForSelector("#status:has-text('Trained')");
    expect(Number.parseFloat((await text("accuracy"))!)).toBeGreaterThan(93);

    const { x, y } = (await page.locator("#pad").boundingBox())!;
    await page.mouse.move(x + 65, y + 60);
    await page.mouse.down();
    for (const [right, down] of [
      [190, 58],
      [150, 130],
      [115, 215],
    ])
      await page.mouse.move(x + right, y + down, { steps: 4 });
    await page.mouse.up();
    await page.waitForSelector("#guess:has-text('7')");
    await page.screenshot({ path: join(ROOT, "out/demo.png"), fullPage: true });

    await page.selectOption("#device", "webgpu");
    await page.click("#train");
    await page.waitForFunction(() => /^[2-9]$|^\d\d$/.test(document.getElementById("step")!.textContent!));
    expect(await text("status")).toBe("Training on WebGPU");
  }, 240_000);
});
