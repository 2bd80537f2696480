// Einstein summation, as a series of matrix products.

import { type DType, promote } from "../core/dtype.js";
import { misuse, quote } from "../core/errors.js";
import { range, sizeOf } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { broadcast, permute, reshape } from "../primitives/layout.js";
import { cast, copy } from "../primitives/map.js";
import { reduceAs } from "../primitives/reduce.js";
import { mul } from "./binary.js";
import { diagonal } from "./diagonals.js";
import { OVER_VALID_TERMS, underMasks } from "./masks.js";
import { promoted, workingDtype } from "./operands.js";
import { asFactors, multiplyStacks } from "./products.js";
import { throughFloat64 } from "./promotion.js";

/** A tensor with a label for each axis. Those under an ellipsis are numbers, counted from the last. */
interface Term {
  readonly x: Tensor;
  readonly labels: readonly string[];
}

const fail = misuse("einsum");

function parseLabels(text: string, subscripts: string): string[] {
  const labels: string[] = text.match(/\.\.\.|\S/g) ?? [];
  const wrong = labels.find((label, i) => (label === "..." ? labels.indexOf(label) < i : !/^[a-zA-Z]$/.test(label)));
  if (wrong) throw fail`unexpected ${quote(wrong)} in ${quote(subscripts)}`;
  return labels;
}

const withEllipsis = (labels: readonly string[], count: number): string[] =>
  labels.flatMap((label) => (label === "..." ? range(count).map((i) => String(count - i)) : [label]));

function parse(subscripts: string, operands: readonly Tensor[]): { inputs: string[][]; output: string[] } {
  if (typeof subscripts !== "string") throw fail`expected subscripts such as "ij,jk->ik", got ${quote(subscripts)}`;
  const [left, ...rights] = subscripts.split("->");
  const written = left.split(",").map((text) => parseLabels(text, subscripts));
  if (written.length !== operands.length || rights.length > 1) {
    throw fail`${quote(subscripts)} does not describe ${operands.length} operands`;
  }
  const counts = written.map((labels, i) => operands[i].ndim - labels.filter((label) => label !== "...").length);
  const inputs = written.map((labels, i) => {
    if (labels.includes("...") ? counts[i] >= 0 : counts[i] === 0) return withEllipsis(labels, counts[i]);
    throw fail`${quote(labels.join(""))} does not match the axes of ${operands[i]}`;
  });
  const all = written.flat();
  const once = all.filter((label) => label !== "..." && all.indexOf(label) === all.lastIndexOf(label)).sort();
  const output = withEllipsis(
    rights.length > 0 ? parseLabels(rights[0], subscripts) : ["...", ...once],
    Math.max(...counts),
  );
  const wrong = output.find(
    (label, i) => output.indexOf(label) < i || !inputs.some((labels) => labels.includes(label)),
  );
  if (wrong) throw fail`the output label ${quote(wrong)} of ${quote(subscripts)} is repeated, or is in no input`;
  return { inputs, output };
}

function sizesOfLabels(terms: readonly Term[]): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const { x, labels } of terms) {
    for (const [axis, label] of labels.entries()) {
      const [size, known] = [x.shape[axis], sizes.get(label) ?? 1];
      if ((size !== 1 && known !== 1 && size !== known) || x.shape[labels.indexOf(label)] !== size) {
        throw fail`the label ${quote(/\d/.test(label) ? "..." : label)} has sizes ${known} and ${size} in ${terms.map((term) => term.x)}`;
      }
      sizes.set(label, size === 1 ? known : size);
    }
  }
  return sizes;
}

/** Takes the diagonal of each label that is repeated. */
function withoutRepeats({ x, labels }: Term): Term {
  const axis2 = labels.findIndex((label, i) => labels.indexOf(label) < i);
  if (axis2 < 0) return { x, labels };
  const label = labels[axis2];
  const axis1 = labels.indexOf(label);
  return withoutRepeats({
    x: diagonal(x, { axis1, axis2 }),
    labels: [...labels.filter((_, i) => i !== axis1 && i !== axis2), label],
  });
}

/** Sums, in a dtype, over the labels that are not needed. */
function summed({ x, labels }: Term, needed: ReadonlySet<string>, dtype: DType): Term {
  const axes = range(x.ndim).filter((axis) => !needed.has(labels[axis]));
  if (axes.length === 0) return { x, labels };
  const sums = cast(reduceAs("sum", x, dtype, axes), dtype);
  const shape = x.shape.filter((_, axis) => !axes.includes(axis));
  return { x: reshape(sums, shape), labels: labels.filter((label) => needed.has(label)) };
}

function contractPair(
  a: Term,
  b: Term,
  needed: ReadonlySet<string>,
  sizesOf: (labels: readonly string[]) => number[],
): Term {
  const shared = a.labels.filter((label) => b.labels.includes(label));
  const [batch, inner] = [true, false].map((isKept) => shared.filter((label) => needed.has(label) === isKept));
  const [rows, columns] = [a, b].map(({ labels }) => labels.filter((label) => !shared.includes(label)));
  const grouped = ({ x, labels }: Term, ...groups: string[][]): Tensor => {
    const order = [batch, ...groups].flat().map((label) => labels.indexOf(label));
    return reshape(permute(x, order), [...sizesOf(batch), ...groups.map((group) => sizeOf(sizesOf(group)))]);
  };
  const x = (inner.length > 0 ? multiplyStacks : mul)(grouped(a, rows, inner), grouped(b, inner, columns));
  const labels = [...batch, ...rows, ...columns];
  return { x: reshape(x, sizesOf(labels)), labels };
}

/** Contracts, again and again, the pair whose product shrinks the operands most. */
function contractAll(given: readonly Term[], output: readonly string[], sizes: ReadonlyMap<string, number>): Tensor {
  const sizesOf = (labels: readonly string[]): number[] => labels.map((label) => sizes.get(label) as number);
  let terms = given.map(withoutRepeats).map(({ x, labels }) => ({ x: broadcast(x, sizesOf(labels)), labels }));
  const neededBeside = (...taken: Term[]): Set<string> =>
    new Set([...output, ...terms.flatMap((term) => (taken.includes(term) ? [] : term.labels))]);
  const dtype = given.map(({ x }) => x.dtype).reduce(promote);
  // Only the last product or sum is rounded to a 16-bit float. An earlier one could overflow.
  const working = workingDtype(dtype);
  terms = terms.map((term) => summed(term, neededBeside(term), working));
  if (terms.length > 2) terms = terms.map(({ x, labels }) => ({ x: cast(x, working), labels }));
  while (terms.length > 1) {
    const pairs = terms.flatMap((a, i) =>
      terms.slice(i + 1).map((b) => {
        const needed = neededBeside(a, b);
        const union = [...new Set([...a.labels, ...b.labels])];
        const isOuter = union.length === a.labels.length + b.labels.length;
        const growth = sizeOf(sizesOf(union.filter((label) => needed.has(label)))) - a.x.size - b.x.size;
        return { a, b, needed, isOuter, growth, work: sizeOf(sizesOf(union)) };
      }),
    );
    const [{ a, b, needed }] = pairs.sort(
      (p, q) => Number(p.isOuter) - Number(q.isOuter) || p.growth - q.growth || p.work - q.work,
    );
    terms = [...terms.filter((term) => term !== a && term !== b), contractPair(a, b, needed, sizesOf)];
  }
  const [{ x, labels }] = terms;
  const order = output.map((label) => labels.indexOf(label));
  const result = permute(x, order);
  return result === x && given.length > 1 ? cast(x, dtype) : copy(result, dtype);
}

/**
 * Sums products over the labels that the output lacks, as NumPy's `einsum` does.
 * @example pb.einsum("bhqd,bhkd->bhqk", queries, keys)
 */
export function einsum(subscripts: string, ...operands: readonly TensorLike[]): Tensor {
  const precise = throughFloat64("einsum", operands, (...wide) => einsum(subscripts, ...wide));
  if (precise) return precise;
  // With more than two, the first product would be rounded to the dtype of its own factors.
  const tensors = (operands.length === 2 ? asFactors : promoted)("einsum", operands);
  const { inputs, output } = parse(subscripts, tensors);
  const termsOf = (values: readonly Tensor[]): Term[] => values.map((x, i) => ({ x, labels: inputs[i] }));
  const sizes = sizesOfLabels(termsOf(tensors));
  return underMasks(OVER_VALID_TERMS, tensors, (...values) => contractAll(termsOf(values), output, sizes));
}
