// Checks and times the rows of a table beside NumPy, or PyTorch where NumPy lacks the op. A row of a table is
// `name | JavaScript | Python`, over the inputs that peer.py makes. A name that ends in `~` is timed but not compared.
// Usage: npm run sweep -- [table] [--only pattern] [--values-only]
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import * as pb from "pullback";
import * as dist from "pullback/distributions";
import * as fft from "pullback/fft";
import * as io from "pullback/io";
import * as la from "pullback/linalg";
import * as nn from "pullback/nn";
import { settle } from "../settle.js";

/** A row is a cliff if it takes more than this many times the peer's time, plus this much. */
const CLIFF = { ratio: 4, milliseconds: 0.3 };
const TOLERANCES: Partial<Record<pb.DType, number>> = {
  float16: 1e-2,
  bfloat16: 4e-2,
  float32: 5e-4,
  complex64: 5e-4,
  float64: 1e-8,
  complex128: 1e-8,
};

/** Some entries of one of the peer's results. The values are text, since JSON has no NaN. */
interface Sample {
  readonly shape: number[];
  readonly places: number[];
  readonly values: string[];
}

interface Row {
  readonly name: string;
  readonly code: string;
  readonly expected: Sample[] | null;
  readonly ms: number;
}

const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url));
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: "string", default: "" },
    "values-only": { type: "boolean", default: false },
  },
});
const [tableName = "everyday"] = positionals;
const folder = beside(`../../out/sweep/${tableName}`);

/** The peer's figures are kept until the table changes. */
function peerRows(): Row[] {
  const [table, saved] = [beside(`${tableName}.txt`), join(folder, "rows.json")];
  if (!existsSync(saved) || statSync(saved).mtimeMs < statSync(table).mtimeMs) {
    execFileSync(process.env.PULLBACK_PYTHON ?? "python3", [beside("peer.py"), table, folder], {
      stdio: "inherit",
    });
  }
  return JSON.parse(readFileSync(saved, "utf8"));
}

function medianMilliseconds(run: () => unknown): number {
  const times: number[] = [];
  for (const end = performance.now() + 300; times.length < 3 || performance.now() < end; ) {
    const start = performance.now();
    settle(run());
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

function compare(result: unknown, expected: readonly Sample[]): void {
  const parts = [result].flat().map((part) => (part instanceof pb.Tensor ? part : pb.array(part as pb.TensorLike)));
  if (parts.length !== expected.length) throw new Error(`${parts.length} results, not ${expected.length}`);
  for (const [i, { shape, places, values }] of expected.entries()) {
    const got = parts[i].filled(0);
    if (`${got.shape}` !== `${shape}`) throw new Error(`shape [${got.shape}], not [${shape}]`);
    const data = got.getData({ dtype: got.dtype.startsWith("complex") ? "complex128" : "float64" });
    const wanted = values.map(Number);
    const sizes = wanted.filter(Number.isFinite).map(Math.abs);
    const typical = sizes.sort((a, b) => a - b)[sizes.length >> 1] ?? 0;
    for (const [k, want] of wanted.entries()) {
      const value = data[places[k]];
      const isNear = Math.abs(value - want) <= (TOLERANCES[got.dtype] ?? 0) * (Math.abs(want) + typical);
      if (!isNear && value !== want && !Object.is(value, want))
        throw new Error(`${value} at ${places[k]}, not ${want}`);
    }
  }
}

const rows = peerRows().filter(({ name }) => new RegExp(flags.only).test(name));
pb.setDefaultDtype("float64");
const inputs = (await io.load(join(folder, "inputs.npz"))) as Record<string, pb.Tensor>;
const { x, x32, M, m2 } = inputs;
const scope = {
  ...inputs,
  ...{ pb, nn, la, fft, dist, N: x.size, xm: x.withMask(m2), bf: x32.astype("bfloat16"), nested: M.toArray() },
  parts: [...x.get(":40000").reshape(10000, 4)].map((row) => row.clone()),
  loop: (count: number, f: (i: number) => unknown) => Array.from({ length: count }, (_, i) => f(i)),
};

const ratios: number[] = [];
let [cliffs, wrong] = [0, 0];
for (const { name, code, expected, ms } of rows) {
  const run: () => unknown = new Function(...Object.keys(scope), `return () => ${code}`)(...Object.values(scope));
  try {
    const result = run();
    if (expected) compare(result, expected);
  } catch (error) {
    wrong++;
    console.log(`${name}: ${(error as Error).message}`);
    continue;
  }
  if (flags["values-only"]) continue;
  const ours = medianMilliseconds(run);
  const isCliff = ours > CLIFF.ratio * ms + CLIFF.milliseconds;
  ratios.push(ours / ms);
  cliffs += Number(isCliff);
  console.log(
    name.padEnd(30),
    `${ours.toPrecision(3)} ms`.padStart(12),
    `${(ours / ms).toFixed(2)}×`.padStart(9),
    isCliff ? "cliff" : "",
  );
}
const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
const speed = ratios.length > 0 ? `, ${cliffs} cliffs, geometric mean ${mean.toFixed(2)}` : "";
console.log(`${pb.info().engine}: ${rows.length} rows, ${wrong} wrong${speed}`);
process.exitCode = wrong + cliffs > 0 ? 1 : 0;
