// Values from NumPy, SciPy and PyTorch, tails and special values included. scripts/oracle/record.py records them.
import { readFileSync } from "node:fs";
import * as pb from "pullback";
import { afterAll, beforeAll, expect, test } from "vitest";
import { assertClose, ENGINES } from "../support/tensors.js";

interface Recorded {
  dtype: pb.DType;
  shape: number[];
  data: string;
  mask?: number[];
}

const [inputs, ...rows] = readFileSync(new URL("../fixtures/oracle.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

function decode({ dtype, shape, data, mask }: Recorded): pb.Tensor {
  const words = data ? data.split(" ") : [];
  const flat = pb.array(words.map((word) => (dtype === "int64" ? BigInt(word) : Number(word))));
  const x = (dtype === "complex128" ? pb.complex(flat.get("::2"), flat.get("1::2")) : flat)
    .astype(dtype)
    .reshape(shape);
  return mask ? x.withMask(pb.array(mask, { shape })) : x;
}

/** A derivative of an elementwise function. */
const slope = (f: pb.UnaryOp, x: pb.Tensor, order = 1): pb.Tensor =>
  order === 0 ? f(x) : slope(pb.grad((y: pb.Tensor) => f(y).sum()) as pb.UnaryOp, x, order - 1);

/** Runs with the usual default dtype. All else runs with NumPy's. */
function single<T>(work: () => T): T {
  pb.setDefaultDtype("float32");
  try {
    return work();
  } finally {
    pb.setDefaultDtype("float64");
  }
}

/** Relative to each value, with a floor only where numbers lose digits, and for a part of a complex number that is 0. */
const TOLERANCES: Record<string, [number, number]> = {
  float16: [1e-3, 0],
  float32: [2e-6, 1e-37],
  complex128: [1e-11, 1e-4],
};

function compare(actual: pb.Tensor, recorded: Recorded, what: string): void {
  const expected = decode(recorded);
  // Indices are int32 here.
  expect(recorded.dtype === "int64" ? actual.dtype.replace("int32", "int64") : actual.dtype, what).toBe(recorded.dtype);
  const [tolerance, floor] = TOLERANCES[actual.dtype] ?? [1e-11, 1e-300];
  if (/float|complex/.test(actual.dtype)) assertClose(actual, expected, tolerance, what, floor);
  else {
    assertClose(actual, expected, 0, what);
    expect(actual.astype("int64").filled(0).data, what).toEqual(expected.astype("int64").filled(0).data);
  }
}

beforeAll(() => pb.setDefaultDtype("float64"));
afterAll(() => pb.setDefaultDtype("float32"));

test.each(rows as [string, Recorded | Recorded[]][])("%s", (code, recorded) => {
  const names = Object.keys(inputs).filter((name) => new RegExp(`\\b${name}\\b`).test(code));
  const evaluate = new Function("pb", "slope", "single", ...names, `return ${code.replace(/^~/, "")}`);
  const run = (...tensors: pb.Tensor[]) => [evaluate(pb, slope, single, ...tensors)].flat();
  const operands = names.map((name) => decode(inputs[name]));
  const check = (mode: string, f: typeof run) => {
    const [results, expected] = [f(...operands), [recorded].flat()];
    expect(results.length).toBe(expected.length);
    for (const [i, result] of results.entries()) compare(result, expected[i], `${mode} result ${i}`);
  };
  pb.configure({ engine: ENGINES[0] });
  check("eager", run);
  // Compiled functions use kernels however small their tensors are. Tails are where the engines' vector code may differ.
  for (const engine of code[0] === "~" ? [] : ENGINES.slice(0, names.includes("edges") ? -1 : 1)) {
    pb.configure({ engine });
    check(`on ${engine}, compiled`, pb.compile(run));
  }
});
