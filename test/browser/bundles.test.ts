import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { build } from "vite";
import { beforeAll, expect, test } from "vitest";
import { installPacked, TRAINING } from "../support/packed.js";
import { CHROMIUM, describeWith, ROOT, scratchFolder } from "../support/system.js";
import { ISOLATED, withBrowser } from "./page.js";

const HTML = '<script type="module" src="/main.js"></script>';
/** Trains twice with a pause between, in which a page's workers can start. */
const APP = `${TRAINING}
const report = async () => (train(), await new Promise((resume) => setTimeout(resume, 300)), train() + (pb.info().threads > 1 ? ", threaded" : ""));
if (globalThis.document) Object.assign(globalThis, { report, inWorker: () => new Promise((resolve) => (new Worker("/main.js").onmessage = ({ data }) => resolve(data))) });
else report().then(postMessage);`;

describeWith("Chromium", CHROMIUM, "in a browser", () => {
  const [folder, open] = [scratchFolder(), withBrowser()];
  const bundle = (contents: string, resolveDir: string) => {
    const [{ text }] = buildSync({
      stdin: { contents, resolveDir },
      bundle: true,
      minify: true,
      write: false,
      logLevel: "silent",
    }).outputFiles;
    return (path: string) => (path === "main.js" ? text : HTML);
  };
  beforeAll(() => installPacked(folder, ["fflate", "papaparse", "@bufbuild"]));

  test.each([
    [ISOLATED, "learned on wasm, threaded"],
    [{}, "learned on wasm"],
    [{ "Content-Security-Policy": "script-src 'self'" }, "learned on js"],
  ])("an esbuild bundle served with %j has %s, in a page and in a worker", async (headers, outcome) => {
    const page = await open(bundle(APP, folder), headers);
    expect([
      await page.evaluate(() => (globalThis as any).report()),
      await page.evaluate(() => (globalThis as any).inWorker()),
    ]).toEqual([outcome, outcome]);
    await page.close();
  });

  test("a Vite app needs no configuration", async () => {
    writeFileSync(join(folder, "index.html"), HTML);
    writeFileSync(join(folder, "main.js"), APP);
    await build({ root: folder, configFile: false, logLevel: "error" });
    const page = await open((path) => readFileSync(join(folder, "dist", path)));
    expect(await page.evaluate("report()")).toBe("learned on wasm");
  });

  test.each(["mlp", "cnn", "gpt"])("%s has the CPU's losses on WebGPU, eager and compiled", async (name) => {
    const source = `import * as pb from "pullback"; import { CORE_WORKLOADS } from "./bench/core-workloads.js";
      globalThis.lossesOf = async (name, options) => {
        await pb.useWebGpu();
        pb.manualSeed(0);
        const [step, losses] = [CORE_WORKLOADS[name]({ batch: 2, width: 32, channels: 4, layers: 1, ...options }), []];
        while (losses.length < 4) losses.push((await step().read()).item());
        return losses;
      };`;
    const page = await open(bundle(source, ROOT));
    const lossesOf = (options: object) => page.evaluate<number[]>(`lossesOf("${name}", ${JSON.stringify(options)})`);
    const expected = await lossesOf({});
    expect(expected[3]).toBeLessThan(expected[0] - 0.01);
    for (const compiled of [false, true])
      expect(await lossesOf({ device: "webgpu", compiled })).toEqual(expected.map((loss) => expect.closeTo(loss, 3)));
  });
});
