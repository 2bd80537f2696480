// Processes that limit, interrupt or surround the library. scripts/check-release.sh has the real runtimes and tools.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { expect, test } from "vitest";
import { installPacked } from "../support/packed.js";
import { inProcess, programOf, run, scratchFolder, succeed } from "../support/system.js";
import { ENGINES, NATIVE } from "../support/tensors.js";

const REPORT =
  "console.log(pb.ones([300, 300]).matmul(pb.ones([300, 300])).mean().item(), pb.info().engine, pb.info().reason);";
const hasNative = ENGINES.includes(NATIVE);
const folder = scratchFolder();

/** Runs a program after a line that changes the host. */
const reportAfter = (change: string) =>
  succeed(process.execPath, ["--input-type=module", "-e", `${change}; const pb = await import("pullback"); ${REPORT}`]);

test.runIf(hasNative)("an engine that fails its self-test gives way to wasm", async () => {
  // Every call into generated code but the questions to the processor does nothing.
  const change = `const require = process.getBuiltinModule("module").createRequire(process.cwd() + "/"), koffi = require("koffi");
    const decode = (...args) => { const call = koffi.decode(...args); return (a, b, first, end) => end || call(a, b, first, end); };
    require.cache[require.resolve("koffi")].exports = { ...koffi, decode }`;
  expect(await reportAfter(change)).toBe(
    `300 wasm ${NATIVE} is unavailable: it failed its self-test, with 0 in element 0`,
  );
});

test.each([
  ["Bun", 'process.versions.bun = "1.3.0"', /^300 wasm .*Bun moves arrays/],
  [
    "a host whose getBuiltinModule throws",
    "process.getBuiltinModule = () => { throw new Error(); }",
    /^300 wasm .*needs Node/,
  ],
  [
    "an app on macOS",
    'Object.defineProperty(process, "platform", { value: "darwin" }); process.execPath = "/Applications/A.app/Contents/MacOS/A"',
    /^300 wasm .*allow-unsigned-executable-memory/,
  ],
])("%s gets wasm, and a reason", async (_, change, report) => {
  expect(await reportAfter(change)).toMatch(report);
});

test.runIf(hasNative)("koffi is found where a bundler has made up the library's path", async () => {
  expect(await reportAfter('globalThis.__filename = "/ROOT/node_modules/pullback/dist/index.js"')).toBe(
    `300 ${NATIVE} null`,
  );
});

test.runIf(hasNative && process.platform === "linux").each([
  [1_500_000, /^[12]$/],
  [4_000_000, /^([2-9]|1\d)$/],
])("under ulimit -v %i only as many workers start as fit", async (kilobytes, threads) => {
  const source = `const x = pb.ones([300, 300]); x.matmul(x); await new Promise((resume) => setTimeout(resume, 500));
    assert.equal(x.matmul(x).min().item(), 300); console.log(String(pb.info().threads));`;
  const capped = ["-c", `ulimit -c 0 -v ${kilobytes}; exec "$@"`, "sh", process.execPath, ...programOf(source)];
  expect(await succeed("bash", capped, { env: { PULLBACK_THREADS: "64" } })).toMatch(threads);
});

test.each(ENGINES.filter((engine) => engine !== "js"))(
  "on %s an op is right after one was interrupted",
  async (engine) => {
    const source = `import vm from "node:vm";
    const [large, small] = [(globalThis.large = pb.full([500, 500], 2)), pb.ones([200, 200])];
    large.matmul(large); await new Promise((resume) => setTimeout(resume, 300));
    for (let i = 0; i < 60; i++) {
      assert.throws(() => vm.runInThisContext("for (;;) large.matmul(large)", { timeout: 2 + (i % 7) }), /timed out/);
      assert.ok(small.matmul(small).data.every((value) => value === 200));
    }`;
    await inProcess(source, { env: { PULLBACK_ENGINE: engine, PULLBACK_THREADS: "2" } });
  },
);

test("a second copy of the package warns", async () => {
  installPacked(folder, ["fflate", "papaparse", "@bufbuild"]);
  writeFileSync(join(folder, "other.cjs"), 'require("pullback/nn");');
  const second = `process.getBuiltinModule("module").createRequire(${JSON.stringify(join(folder, "x"))})("./other.cjs");`;
  const outputs = await Promise.all(["", second].map((source) => run(process.execPath, programOf(source))));
  expect(outputs.map(({ output }) => /two copies of the package/.test(output))).toEqual([false, true]);
});

test("arrays, maps and promises from another realm count as what they are", () => {
  const x = pb.zeros([2], { dtype: "float16" });
  x.data = runInNewContext("Uint16Array.of(15360, 16384)");
  expect(x.toArray()).toEqual([1, 2]);
  class Net extends nn.Module {
    heads = runInNewContext("new Map()").set("first", new nn.Linear(2, 1));
  }
  expect(Object.keys(new Net().stateDict())).toEqual(["heads.first.weight", "heads.first.bias"]);
  expect(() => pb.noGrad(() => runInNewContext("Promise.resolve()"))).toThrow(pb.TensorError);
});
