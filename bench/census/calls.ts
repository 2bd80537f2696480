// Finds the ops that the package exports, and a way to call each, by trying arguments on a small tensor.
import { readFileSync } from "node:fs";
import * as pb from "pullback";
import type { Subject } from "./operands.js";

/** An exported function, or a method with its tensor as the first argument. */
export type Op = (...args: unknown[]) => unknown;

/** These entry points work on files and processes, or on other things than tensors. */
const WITHOUT_OPS = /^\.\/(package\.json|io|distributed|onnx|named|ops|optim|data)$/;

const isOp = (value: unknown): value is Op => typeof value === "function" && !/^(class|async)\b/.test(String(value));

/** Every function of every entry point, and the methods that are not also functions. */
export async function exportedOps(): Promise<Map<string, Op>> {
  const { exports } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const ops = new Map<string, Op>();
  for (const entry of Object.keys(exports).filter((path) => !WITHOUT_OPS.test(path))) {
    const prefix = entry === "." ? "" : `${entry.slice(2)}.`;
    for (const [name, value] of Object.entries(await import(`pullback${entry.slice(1)}`))) {
      if (isOp(value)) ops.set(prefix + name, value);
    }
  }
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(pb.Tensor.prototype))) {
    if (isOp(value) && !ops.has(name)) ops.set(name, (x, ...rest) => value.apply(x, rest));
  }
  return ops;
}

const indicesOf = ({ x, axis }: Subject, shape: pb.Shape): pb.Tensor => pb.randint(0, x.shape.at(axis) ?? 1, shape);

/** What an argument may be, the likeliest first. */
const ARGUMENTS = {
  x: ({ x }) => x,
  y: ({ y }) => y,
  "[x, y]": ({ x, y }) => [x, y],
  shape: ({ x }) => x.shape,
  size: ({ x }) => x.size,
  0: () => 0,
  2: () => 2,
  0.5: () => 0.5,
  axis: ({ axis }) => axis,
  indices: (subject) => indicesOf(subject, subject.x.shape),
  picks: (subject) => indicesOf(subject, [subject.x.shape.at(subject.axis) ?? 1]),
  labels: (subject) => indicesOf(subject, subject.x.shape.slice(0, -1)),
  mask: ({ x }) => pb.randint(0, 2, x.shape, { dtype: "bool" }),
  filters: ({ x }) => pb.ones([4, 4, ...x.shape.slice(2).map(() => 3)], { dtype: x.dtype }),
  row: ({ x }) => x.shape.slice(-1),
  widths: () => [[1, 1]],
  dtype: () => "float32",
  "{ dtype }": ({ x }) => ({ dtype: x.dtype }),
  "{ axis }": ({ axis }) => ({ axis }),
  pattern: () => "a b -> b a",
  "{ upper }": () => ({ upper: true }),
  "{ training }": () => ({ training: true }),
} satisfies Record<string, (subject: Subject) => unknown>;

/** The arguments of a call, by name. */
export type Signature = readonly (keyof typeof ARGUMENTS)[];

const FIRST: Signature = ["x", "[x, y]", "picks"];
const LATER: Signature = [
  "y",
  "axis",
  2,
  0.5,
  "indices",
  "labels",
  "filters",
  "shape",
  "row",
  "widths",
  "dtype",
  "pattern",
  "{ training }",
  "{ upper }",
];

/** Ops that make tensors come first, since they might take a tensor for data. Then shorter calls precede longer. */
function* candidates(): Generator<Signature> {
  for (const start of [["shape"], ["shape", 2], [0, "size"], [0, 2, "size"], ["size"]] as const)
    yield [...start, "{ dtype }"];
  let signatures: Signature[] = FIRST.map((name) => [name]);
  for (let length = 1; length <= 3; length++) {
    yield* signatures;
    signatures = signatures.flatMap((start) => LATER.map((name) => [...start, name]));
  }
  yield ["x", "indices", "y", "axis"];
}

/** The arguments themselves. */
export const argumentsOf = (signature: Signature, subject: Subject): unknown[] =>
  signature.map((name) => ARGUMENTS[name](subject));

/** The elements in the tensors of a result. */
export function elementsOf(result: unknown): number {
  if (result instanceof pb.Tensor) return result.size;
  if (typeof result !== "object" || result === null || ArrayBuffer.isView(result)) return 0;
  return Object.values(result).reduce((sum: number, part) => sum + (part instanceof pb.Tensor ? part.size : 0), 0);
}

/** Whether the op takes these arguments and gives values, but not far more than it was given. */
export function accepts(op: Op, signature: Signature, subject: Subject): boolean {
  try {
    const result = op(...argumentsOf(signature, subject));
    if (result instanceof Promise) result.catch(() => {});
    const count = elementsOf(result);
    // What makes tensors must make one of the size and dtype asked for.
    if (signature.includes("{ dtype }"))
      return count === subject.x.size && (result as pb.Tensor).dtype === subject.x.dtype;
    const isValue = count > 0 || typeof result === "boolean" || Array.isArray(result) || ArrayBuffer.isView(result);
    return isValue && count <= 8 * subject.x.size;
  } catch {
    return false;
  }
}

/** Whether it is the op's axis that the signature calls so: then it must be in range. */
function checksAxis(op: Op, signature: Signature, subject: Subject): boolean {
  const args = argumentsOf(signature, subject);
  const place = signature.findIndex((name) => String(name).includes("axis"));
  try {
    op(...args.with(place, signature[place] === "axis" ? 9 : { axis: 9 }));
    return false;
  } catch (error) {
    return /axis 9 is out of range/.test((error as Error).message);
  }
}

/** The first call that the op accepts, with an axis if one is wanted; `null` if there is none. */
export function findSignature(op: Op, subject: Subject, wantsAxis: boolean): Signature | null {
  for (const plain of candidates()) {
    const isPlainAccepted = accepts(op, plain, subject);
    if (isPlainAccepted && !wantsAxis) return plain;
    if (!isPlainAccepted) continue;
    const others = plain.map((name) => (name === "indices" && !plain.includes("axis") ? "picks" : name));
    const variants: Signature[] = plain.includes("axis")
      ? [plain]
      : [
          [...others, "axis"],
          [...plain, "{ axis }"],
        ];
    return variants.find((own) => accepts(op, own, subject) && checksAxis(op, own, subject)) ?? null;
  }
  return null;
}

/** The calls that index, by integers and by bools, for an op that takes any number of indices. */
export function indexingSignatures(op: Op, plain: Signature, subject: Subject): Signature[] {
  try {
    op(...argumentsOf(plain, subject), ...Array(9).fill(0));
    return [];
  } catch (error) {
    const indexes = /too many parts/.test((error as Error).message);
    return indexes
      ? [
          [...plain, "picks"],
          [...plain.map((name) => (name === "y" ? 2 : name)), "mask"],
        ]
      : [];
  }
}
