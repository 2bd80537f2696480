import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { afterEach, beforeAll, expect, test } from "vitest";
import { CHROMIUM, describeWith, ROOT, succeed } from "../support/system.js";
import { ISOLATED, withBrowser } from "./page.js";

const built = (path: string) => readFileSync(join(ROOT, "out/demo", path));

describeWith("Chromium", CHROMIUM, "the demo", () => {
  const open = withBrowser();
  let page: Page;
  const text = async (id: string) => (await page.textContent(`#${id}`))!;
  const until = (id: string, part: string) => page.waitForSelector(`#${id}:has-text("${part}")`);
  const untilStep = (least: number) =>
    page.waitForFunction((step) => Number(document.getElementById("step")!.textContent) >= step, least);
  const numbers = () => Promise.all(["value", "by-x", "by-y", "by-w"].map(text));
  const inkAt = (x: number, y: number) =>
    page.$eval("canvas", (pad, [x, y]) => pad.getContext("2d")!.getImageData(x, y, 1, 1).data[3], [x, y]);

  beforeAll(async () => {
    await succeed(process.execPath, ["--import=tsx", "demo/pack-digits.ts"]);
    await succeed(process.execPath, ["node_modules/vite/bin/vite.js", "build", "demo"]);
  });
  afterEach(() => page.close());

  test("trains, stops and goes on, keeps each choice's run apart, and reads a drawn digit", async () => {
    page = await open(built, ISOLATED);
    const { x, y } = (await page.locator("#pad").boundingBox())!;
    await page.mouse.move(x + 65, y + 60);
    await page.mouse.down();
    await page.mouse.move(x + 190, y + 58, { steps: 4 });
    await page.mouse.move(x + 115, y + 215, { steps: 8 });
    await page.mouse.up();
    expect(await text("hint")).toBe("Train a model first.");

    /** Stops from within the page, so that the run cannot end first. Gives the step at which it did. */
    async function stopAfter(step: number): Promise<number> {
      await page.waitForFunction(
        (least) =>
          Number(document.getElementById("step")!.textContent) > least && !document.getElementById("train")!.click()!,
        step,
      );
      await until("status", "Stopped");
      return Number(await text("step"));
    }
    await page.dblclick("#train");
    const firstStop = await stopAfter(0);
    const firstLosses = (await page.getAttribute("#curve .raw", "points"))!;
    await page.click("#train");
    const stoppedAt = await stopAfter(firstStop);
    expect((await page.getAttribute("#curve .raw", "points"))!.slice(0, firstLosses.length)).toBe(firstLosses);
    expect(await text("accuracy")).toMatch(/%/);
    await page.waitForSelector("#chances .best");

    const shown = () => Promise.all(["status", "step", "accuracy", "guess"].map(text));
    await page.selectOption("#model", "cnn");
    expect(await shown()).toEqual(["Ready", "0", "–", "?"]);
    await page.selectOption("#model", "mlp");
    await page.selectOption("#device", "webgpu");
    expect(await shown()).toEqual(["Ready", "0", "–", "?"]);
    await page.click("#train");
    await untilStep(2);
    expect(await text("status")).toContain("Training on WebGPU");
    await page.selectOption("#device", "cpu");
    expect(Number(await text("step"))).toBeGreaterThanOrEqual(stoppedAt);
    await until("status", "Trained on wasm");
    expect([await text("step"), Number.parseFloat(await text("accuracy")) > 93]).toEqual(["1248", true]);
    await until("guess", "7");
    await page.screenshot({ path: join(ROOT, "out/demo.png"), fullPage: true });

    // A stroke and Clear in one task, so that the stroke's answer comes after Clear.
    await page.$eval("canvas", (pad) => {
      pad.dispatchEvent(new KeyboardEvent("keydown", { key: " " }));
      document.getElementById("clear")!.click();
    });
    await page.waitForTimeout(300);
    expect(await text("guess")).toBe("?");
  }, 240_000);

  test("says when a worker does not load, and tries again", async () => {
    let isMissing = true;
    page = await open((path) => built(isMissing && /trainer|timer/.test(path) ? "absent" : path));
    await page.click("#measure");
    await until("cpu-note", "did not load");
    await page.click("#train");
    await until("status", "did not load");
    isMissing = false;
    await page.click("#train");
    await untilStep(1);
    await page.click("#measure");
    await until("timings", " ms");
    expect([await text("train"), await text("cpu-note")]).toEqual(["Train", "wasm, 1 thread"]);
    await page.click("#measure");
    expect([await text("measure"), await text("timings")]).toEqual(["Measure", expect.not.stringContaining("…")]);
  });

  test("differentiates what is typed, and otherwise says what to type", async () => {
    page = await open(built);
    const initial = [await page.inputValue("#formula"), await numbers()];
    await page.fill("#formula", "x * y ** 2 + exp(w - w) - -2 ** 2");
    expect(await numbers()).toEqual(["7", "4", "2", "0"]);
    await page.fill("#formula", "log(-1)");
    expect(await page.locator("#graph text").allTextContents()).toEqual(["-1", "log", "NaN"]);
    for (const [typed, advice] of Object.entries({
      "x^2": "x ** 2",
      "2x": "2 * x",
      "exp(x, y)": "one argument",
      "": "Type an expression",
      "x +": "after “x +”",
      "sin(x": "Type )",
      z: "“z” is unknown",
    })) {
      await page.fill("#formula", typed);
      expect([await text("mistake"), await numbers(), await text("graph")]).toEqual([
        expect.stringContaining(advice),
        ["–", "–", "–", "–"],
        "",
      ]);
    }
    await page.goto("about:blank");
    await page.goBack();
    expect([await page.inputValue("#formula"), await numbers()]).toEqual(initial);
  });

  test.each([1120, 390])("at %i px, text is legible, nothing overflows, and no arrow meets a box", async (width) => {
    page = await open(built);
    await page.setViewportSize({ width, height: 900 });
    for (const formula of ["x * x + sin(x * y) / (w + x) - y ** w", await page.inputValue("#formula")]) {
      await page.fill("#formula", formula);
      const found = await page.evaluate(() => {
        const boxes = [...document.querySelectorAll("rect")].map((box) => box.getBBox());
        const points = [...document.querySelectorAll("path")].flatMap((path) =>
          Array.from({ length: path.getTotalLength() - 2 }, (_, i) => path.getPointAtLength(i + 1)),
        );
        return {
          hidden: points.filter(({ x, y }) =>
            boxes.some((b) => x > b.x && x < b.x + b.width && y > b.y && y < b.y + b.height),
          ).length,
          isDrawn: points.length > 500,
          isLegible: [...document.querySelectorAll("text")].every(
            (label) => !label.textContent || label.getBoundingClientRect().height >= 12,
          ),
          width: document.documentElement.scrollWidth,
        };
      });
      expect(found).toEqual({ hidden: 0, isDrawn: true, isLegible: true, width });
    }
    await page.screenshot({ path: join(ROOT, `out/demo-${width}.png`), fullPage: true });
  });

  test("the pad draws by keyboard, and follows only the first finger", async () => {
    page = await open(built);
    for (const key of ["ArrowRight", "Space", "ArrowDown", "ArrowDown", "ArrowDown", "Space"])
      await page.press("#pad", key);
    expect([await inkAt(154, 105), await inkAt(135, 70), await text("hint")]).toEqual([255, 0, "Train a model first."]);
    await page.press("#pad", "Delete");

    const [touch, box] = [await page.context().newCDPSession(page), (await page.locator("#pad").boundingBox())!];
    const fingers = (y: number) => [40, 240].map((x, id) => ({ id, x: box.x + (x * box.width) / 280, y: box.y + y }));
    await touch.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: fingers(40) });
    for (const y of [100, 160])
      await touch.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: fingers(y) });
    await touch.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    await until("hint", "Train a model first.");
    expect([await inkAt(40, 100), await inkAt(140, 100), await inkAt(240, 100)]).toEqual([255, 0, 0]);
  });
});
