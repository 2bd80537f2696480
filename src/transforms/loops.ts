// Loops and branches that are part of a graph: their functions are traced once, however often they run.
import { strict } from "../core/calls.js";
import { callSynchronously, checkFlag, checkFunction, checkInteger, checkOptions } from "../core/checks.js";
import { misuse, quote } from "../core/errors.js";
import { sameShape } from "../core/shape.js";
import { Tensor, type TensorLike } from "../dispatch/tensor.js";
import { condTensors } from "../graph/control/cond.js";
import { scanTensors } from "../graph/control/scan.js";
import { whileTensors } from "../graph/control/while.js";
import { fullMaskOf, masked, refuseMask } from "../ops/masks.js";
import { asDtype, asTensor } from "../ops/operands.js";
import { cast } from "../primitives/map.js";
import { flattenTree, leavesLike, type MapTree, mapLeaves } from "./tree.js";

const isData = (leaf: unknown): boolean =>
  ["number", "boolean", "bigint"].includes(typeof leaf) || ArrayBuffer.isView(leaf);

/** A tree as unmasked tensors: its own, and then their masks. Numbers in it become tensors. */
class Packed {
  readonly tensors: Tensor[];
  private readonly tree: unknown;
  private readonly leaves: readonly Tensor[];

  constructor(
    private readonly op: string,
    tree: unknown,
  ) {
    this.tree = mapLeaves(op, tree, (leaf) => (isData(leaf) ? asTensor(op, leaf as TensorLike) : leaf));
    this.leaves = flattenTree(op, this.tree).tensors;
    this.tensors = this.withMasks(this.leaves);
  }

  /** The tree around other tensors. */
  unpack(tensors: readonly Tensor[]): unknown {
    let mask = this.leaves.length;
    const leaves = this.leaves.map(({ invalid }, i) => masked(tensors[i], invalid && tensors[mask++]));
    return flattenTree(this.op, this.tree).rebuild(leaves);
  }

  /** The tensors of another tree, which must be like this one. `names` says what the two are. */
  pack(other: unknown, names: string): Tensor[] {
    const fail = misuse(this.op);
    const unlike = (): Error =>
      fail`${names} must have the same form, and may differ only in tensors and numbers: ${quote(this.tree)} and
        ${quote(other)}`;
    const leaves = leavesLike(this.tree, other, unlike).map((leaf, i) => {
      const own = this.leaves[i];
      const x = isData(leaf) ? asDtype(this.op, leaf as TensorLike, own.dtype, own.device) : leaf;
      if (!(x instanceof Tensor) || !sameShape(x.shape, own.shape) || x.device !== own.device) throw unlike();
      if (x.dtype !== own.dtype) {
        throw fail`${names} must have the same dtypes, got ${own} and ${x}. A bare number has the default dtype, so
          write pb.tensor(0, { dtype }) for another.`;
      }
      if (x.invalid && !own.invalid) {
        throw fail`of ${names}, only the second has a mask on ${x}. Use filled(), or give the first a mask too.`;
      }
      return x;
    });
    return this.withMasks(leaves);
  }

  private withMasks(leaves: readonly Tensor[]): Tensor[] {
    return [...leaves.map((x) => masked(x, null)), ...leaves.filter((_, i) => this.leaves[i].invalid).map(fullMaskOf)];
  }
}

function asTest(op: string, given: unknown): Tensor {
  const test = given instanceof Tensor || isData(given) ? refuseMask(op, asTensor(op, given as TensorLike)) : null;
  if (test?.ndim !== 0) throw misuse(op)`the test must be a 0-d tensor, got ${quote(given)}. Use any() or all().`;
  return cast(test, "bool");
}

function lengthOf(sequences: readonly Tensor[], given: number | undefined): number {
  const lengths = new Set(sequences.map((x) => x.shape[0]));
  if (given !== undefined) lengths.add(checkInteger("scan", "length", given, 0));
  if (lengths.size === 0)
    throw misuse("scan")`with no tensor in xs, the option length must say how many passes to make`;
  if (sequences.some((x) => x.ndim === 0)) {
    throw misuse("scan")`each of xs needs an axis, got ${sequences}. An array of numbers is a tree: use pb.tensor().`;
  }
  if (lengths.size > 1) {
    throw misuse("scan")`the first axes of ${sequences} and any option length must be one length, got ${[...lengths]}`;
  }
  return [...lengths][0];
}

/** The options of `scan`. */
export interface ScanOptions {
  /** The number of passes, which is needed if `xs` is `null`. */
  length?: number;
  /** Whether to go from the last entry to the first. The results are still in the order of `xs`. */
  reverse?: boolean;
}

/**
 * Goes along the first axis of `xs`, handing a carry from each pass to the next, and gives the last carry and the
 * stacked results. All three may be trees. `f` is traced once, and gradients reach the tensors that it captures.
 * @example const [total, sums] = pb.scan((sum, x) => [sum.add(x), sum.add(x)], pb.zeros([]), pb.ones([5]));
 */
export function scan<Carry, Xs, Y>(
  f: (carry: MapTree<Carry, Tensor>, x: MapTree<Xs, Tensor>) => readonly [NoInfer<MapTree<Carry, Tensor>>, Y],
  init: Carry,
  xs?: Xs,
  options?: ScanOptions,
): [carry: MapTree<Carry, Tensor>, ys: MapTree<Y, Tensor>] {
  checkFunction("scan", f);
  const { length, reverse } = checkOptions("scan", options, ["length", "reverse"]);
  const [carry, sequences] = [new Packed("scan", init), new Packed("scan", xs ?? null)];
  const passes = { length: lengthOf(sequences.tensors, length), reverse: checkFlag("scan", "reverse", reverse) };
  let result = new Packed("scan", null);
  const step = (state: Tensor[], entries: Tensor[]): Tensor[] => {
    const pair = callSynchronously("scan", () => f(carry.unpack(state) as never, sequences.unpack(entries) as never));
    if (!Array.isArray(pair) || pair.length !== 2) {
      throw misuse("scan")`the function must return [carry, y], with null for no y, got ${quote(pair)}`;
    }
    result = new Packed("scan", pair[1]);
    return [...carry.pack(pair[0], "init and the next carry"), ...result.tensors];
  };
  const outputs = scanTensors(step, carry.tensors, sequences.tensors, passes);
  return [carry.unpack(outputs), result.unpack(outputs.slice(carry.tensors.length))] as never;
}

/**
 * Applies `body` to a tree of tensors while `test` gives true, and gives the last one. It has tangents, but no
 * gradient: use `scan` for that.
 * @example pb.whileLoop((x) => x.less(100), (x) => x.mul(2), pb.tensor(1)); // 128
 */
export const whileLoop = /* @__PURE__ */ strict(
  "whileLoop",
  <Carry>(
    test: (carry: MapTree<Carry, Tensor>) => Tensor,
    body: (carry: MapTree<Carry, Tensor>) => NoInfer<MapTree<Carry, Tensor>>,
    init: Carry,
  ): MapTree<Carry, Tensor> => {
    for (const f of [test, body]) checkFunction("whileLoop", f);
    const carry = new Packed("whileLoop", init);
    const call = (f: (carry: never) => unknown, state: readonly Tensor[]): unknown =>
      callSynchronously("whileLoop", () => f(carry.unpack(state) as never));
    const tested = (state: readonly Tensor[]): Tensor[] => [asTest("whileLoop", call(test, state)), ...state];
    const initial = tested(carry.tensors);
    if (initial[0].device !== "cpu") {
      throw misuse(
        "whileLoop",
      )`its test is on ${initial[0].device}, where it cannot be read without waiting. Use scan.`;
    }
    const step = ([, ...state]: Tensor[]): Tensor[] => tested(carry.pack(call(body, state), "init and the next carry"));
    return carry.unpack(whileTensors(step, initial).slice(1)) as never;
  },
);

/**
 * What `ifTrue` or `ifFalse` makes of the operands, as a 0-d tensor decides. Both are traced, and one is run.
 * @example pb.cond(x.greater(0), (x) => x.sqrt(), (x) => x.neg(), x)
 */
export function cond<Operands extends unknown[], Result>(
  test: Tensor | boolean,
  ifTrue: (...operands: Operands) => Result,
  ifFalse: (...operands: Operands) => NoInfer<Result>,
  ...operands: Operands
): MapTree<Result, Tensor> {
  for (const f of [ifTrue, ifFalse]) checkFunction("cond", f);
  let result = new Packed("cond", null);
  const call = (branch: (...operands: Operands) => unknown): unknown =>
    callSynchronously("cond", () => branch(...operands));
  const first = (): Tensor[] => {
    result = new Packed("cond", call(ifTrue));
    return result.tensors;
  };
  const second = (): Tensor[] => result.pack(call(ifFalse), "the results of the branches");
  const outputs = condTensors(asTest("cond", test), [first, second]);
  return result.unpack(outputs) as never;
}
