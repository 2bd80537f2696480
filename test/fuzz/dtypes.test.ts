// Chains of ops whose results are exact, over every real dtype and awkward layouts. Kernels, eager and fused, must give
// the very values of the plain loops. For a long run: FUZZ_COUNT=20000 npx vitest run test/fuzz/dtypes
import * as pb from "pullback";
import { expect, test } from "vitest";
import { ENGINES } from "../support/tensors.js";
import { pick, random } from "../support/views.js";

const DTYPES = [
  "bool",
  "uint8",
  "int8",
  "int16",
  "int32",
  "int64",
  "float16",
  "bfloat16",
  "float32",
  "float64",
] as const;
const NUMBERS = [0, 1, -1, 2, 3, 7, -5, 100, 255, 0.5, -2.25, 70000, 2 ** 31 - 1];
const SHAPES = [[1100], [1100, 3], [1024, 5], [37, 35], [300, 2], [230, 3], [170, 4], [3, 230], [5, 9, 17], [4, 150]];

type Step = (x: pb.Tensor, y: pb.Tensor) => pb.Tensor;

const BINARY =
  "add sub mul floorDiv mod fmod maximum minimum less equal logicalOr bitwiseAnd bitwiseXor leftShift rightShift";
const UNARY = "neg abs sign round square logicalNot invert isnan";
const call = (name: string, ...operands: unknown[]): pb.Tensor => (pb as any)[name](...operands);

function someStep(): [string, Step] {
  const [binary, unary, number, dtype] = [pick(BINARY.split(" ")), pick(UNARY.split(" ")), pick(NUMBERS), pick(DTYPES)];
  return pick<[string, Step]>([
    [binary, (x, y) => call(binary, x, y)],
    [`${binary} ${number}`, (x) => call(binary, x, number)],
    [unary, (x) => call(unary, x)],
    [`astype ${dtype}`, (x) => x.astype(dtype)],
    [`where ${number}`, (x, y) => pb.where(y, x, number)],
  ]);
}

function someEnding(rank: number): [string, Step] {
  const [name, axis] = [
    pick(["clone", "max", "min", "argmax", "argmin", "any", "all", "sum"]),
    Math.floor(random() * rank),
  ];
  if (name === "clone") return [name, (x) => x.clone()];
  return [`${name} ${axis}`, (x) => call(name, name === "sum" ? x.astype("int16") : x, axis)];
}

function someInput(shape: number[]): pb.Tensor {
  const [dtype, layout] = [pick(DTYPES), pick(["plain", "plain", "transposed", "::2", "::3", "::-1", "row"])];
  const last = shape.length - 1;
  const step = Math.abs(Number(layout.slice(2))) || 1;
  const own =
    layout === "transposed"
      ? shape.toReversed()
      : layout === "row"
        ? [shape[last]]
        : shape.with(last, shape[last] * step);
  const values = Array.from({ length: own.reduce((a, b) => a * b) }, () => pick([pick(NUMBERS), 600 * random() - 300]));
  const x = pb.array(values, { shape: own, dtype: "float64" }).astype(dtype);
  return layout === "transposed" ? x.transpose() : layout.startsWith("::") ? x.get("...", layout) : x;
}

/** The sign of a zero may differ, since `maximum` takes either. */
const textOf = (x: pb.Tensor) => `${x.dtype} ${x.shape} ${x.getData(x.dtype === "int64" ? {} : { dtype: "float64" })}`;

test("exact ops agree in every dtype, on every engine, eager and compiled", () => {
  const count = Number(process.env.FUZZ_COUNT ?? 100);
  const used = new Set<string>();
  for (let program = 0; program < count; program++) {
    pb.configure({ engine: "js" });
    const shape = pick(SHAPES);
    const inputs = [someInput(shape).broadcastTo(shape), someInput(shape)] as const;
    const steps: [string, Step][] = [];
    for (let x = inputs[0]; steps.length < 4; ) {
      const step = someStep();
      try {
        x = step[1](x, inputs[1]);
        steps.push(step);
      } catch (error) {
        if (!(error instanceof pb.TensorError)) throw error;
      }
    }
    steps.push(someEnding(shape.length));
    for (const [name] of steps) used.add(name.split(" ")[0]);
    const run: Step = (x, y) => steps.reduce((value, [, step]) => step(value, y), x);
    const wanted = textOf(run(...inputs));
    for (const engine of ENGINES.filter((name) => name !== "js")) {
      pb.configure({ engine });
      for (const [mode, f] of [
        ["eager", run],
        ["compiled", pb.compile(run)],
      ] as const) {
        const got = textOf(f(...inputs));
        if (got === wanted) continue;
        const [ours, theirs] = [got, wanted].map((text) => text.split(","));
        const at = ours.findIndex((value, i) => value !== theirs[i]);
        const operands = inputs.map((x) => `${x.dtype}[${x.shape}]`);
        expect.soft(ours[at], `${engine} ${mode}: ${steps.map(([name]) => name)} of ${operands}`).toBe(theirs[at]);
      }
    }
  }
  expect(`${BINARY} ${UNARY}`.split(" ").filter((name) => !used.has(name))).toEqual([]);
});
