// The package as users get it. scripts/check-release.sh does the same through npm, on other runtimes too.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { beforeAll, expect, test } from "vitest";
import { entryPoints } from "../../scripts/entry-points.mjs";
import { installPacked, TRAINING } from "../support/packed.js";
import { ROOT, scratchFolder, succeed } from "../support/system.js";
import { ENGINES } from "../support/tensors.js";

const [full, bare] = [scratchFolder(), scratchFolder()];
const node = (cwd: string, ...args: string[]) => succeed(process.execPath, args, { cwd });

beforeAll(() => {
  installPacked(full, ["fflate", "papaparse", "@bufbuild", "koffi", "@koromix"]);
  installPacked(bare, ["fflate", "papaparse", "@bufbuild"]);
  for (const folder of [full, bare]) writeFileSync(join(folder, "train.mjs"), `${TRAINING}\nconsole.log(train());`);
});

test("it trains on the fastest engine, and without its optional dependency on wasm", async () => {
  expect([await node(full, "train.mjs"), await node(bare, "train.mjs")]).toEqual([
    `learned on ${ENGINES[0]}`,
    "learned on wasm",
  ]);
});

test("each entry point can be required by itself", async () => {
  for (const { specifier } of entryPoints)
    expect(Number(await node(full, "-p", `Object.keys(require("${specifier}")).length + ""`))).toBeGreaterThan(2);
});

test.each(["node", "browser"] as const)("require and import give one library, in a bundle for %s", async (platform) => {
  const contents = `import { Tensor } from "pullback"; console.log(require("pullback").ones([2]) instanceof Tensor);`;
  const outfile = join(full, `mixed-${platform}.mjs`);
  buildSync({ stdin: { contents, resolveDir: full }, outfile, format: "esm", platform, bundle: true });
  expect(await node(full, outfile)).toBe("true");
});

test("require and import give one library in Node", async () => {
  const program = `import("pullback").then(({ Tensor }) => console.log(require("pullback").Tensor === Tensor))`;
  expect(await node(full, "-e", program)).toBe("true");
});

test.each(["esm", "cjs"] as const)("it trains in a minified %s bundle for Node", async (format) => {
  const outfile = join(full, `bundle.${format === "esm" ? "mjs" : "cjs"}`);
  buildSync({
    entryPoints: [join(full, "train.mjs")],
    outfile,
    format,
    platform: "node",
    bundle: true,
    minify: true,
    logLevel: "silent",
  });
  expect(await node(full, outfile)).toBe(`learned on ${ENGINES[0]}`);
});

/** The scripts that a page loads at once, minified: all but the WebGPU code, which waits for `useWebGpu`. */
function scriptsOf(contents: string): string[] {
  const options = { outdir: bare, format: "esm", bundle: true, splitting: true, minify: true, write: false } as const;
  const { outputFiles } = buildSync({ stdin: { contents, resolveDir: bare }, ...options });
  const eager = outputFiles.map(({ text }) => text).filter((text) => !text.includes("@compute"));
  expect(outputFiles.length - eager.length).toBe(1);
  return eager;
}

const FIRST_EXPORTS = readFileSync(join(ROOT, "test/fixtures/exports-0.1.txt"), "utf8").trim().split(/\s+/);
const pageOf = (names: readonly string[]): string =>
  `import * as pb from "pullback"; console.log(${names.map((name) => `pb.${name}`)});`;
const FIRST_PAGE = pageOf(FIRST_EXPORTS);
const gzippedBytes = (page: string): number => scriptsOf(page).reduce((sum, text) => sum + gzipSync(text).length, 0);

test("a page that uses tensors with all their methods, grad and vmap takes under 110 KB gzipped", () => {
  expect(gzippedBytes(pageOf(["tensor", "randn", "grad", "vmap"]))).toBeLessThan(110_000);
});

// These limits lie a little above the sizes, so that growth is noticed.
test.each([
  ["compile too", pageOf(["tensor", "randn", "grad", "vmap", "compile"]), 118_500],
  ["every function of version 0.1", FIRST_PAGE, 128_500],
])("a page that uses %s has not grown", (_, page, limit) => {
  expect(gzippedBytes(page)).toBeLessThan(limit);
});

test("a bundler drops the routines that a page does not use", async () => {
  const routines = Object.keys(await import("../../src/ops/routines/index.js"));
  const text = scriptsOf(`${FIRST_PAGE} console.log(pb.rot90);`).join();
  expect(routines.filter((name) => text.includes(`("${name}"`))).toEqual(["rot90"]);
});

test("everyday code passes strict TypeScript, and misuse does not", async () => {
  cpSync(join(ROOT, "test/types"), full, { recursive: true });
  await node(full, join(ROOT, "node_modules/typescript/bin/tsc"));
});

test("the public API is the one in the committed snapshot and the reference", async () => {
  const files = ["test/fixtures/api.txt", "docs/api.md"];
  await node(ROOT, "scripts/document-api.mjs", ...files.map((_, i) => join(full, `${i}`)));
  for (const [i, file] of files.entries()) {
    expect(readFileSync(join(full, `${i}`), "utf8"), `if the change is meant, run npm run docs`).toBe(
      readFileSync(join(ROOT, file), "utf8"),
    );
  }
});
