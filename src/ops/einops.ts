// einops: a pattern and a shape make a recipe, which is a reshape, a reduction, a transposition and a broadcast.

import { BoundedCache } from "../core/cache.js";
import { strict } from "../core/calls.js";
import { checkChoice, checkInteger, isPlainObject } from "../core/checks.js";
import { misuse, quote } from "../core/errors.js";
import { checkSize, range, type Shape, sizeOf } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { broadcast, permute, reshape } from "../primitives/layout.js";
import { copy } from "../primitives/map.js";
import { contiguous } from "./copies.js";
import { rearranged, reshapeMasked } from "./masks.js";
import { asTensor } from "./operands.js";
import { type Atom, parsePattern, type Side } from "./pattern.js";
import { all, any, max, min, prod, sum } from "./reductions.js";
import { viewOf } from "./shape.js";
import { mean } from "./statistics.js";

/** The lengths of axes that a shape does not tell. */
export type AxisSizes = Readonly<Record<string, number>>;

interface Recipe {
  /** Of the input, with each group spread over its axes. */
  readonly opened: Shape;
  readonly reduced: readonly number[];
  /** Of the axes that remain. */
  readonly order: readonly number[];
  /** Those in their new order, with 1 for each new axis, and then with its length. */
  readonly aligned: Shape;
  readonly repeated: Shape;
  readonly shape: Shape;
}

const hasEllipsis = (side: Side): boolean => side.some(({ atoms }) => atoms.some(({ text }) => text === "..."));

/** The groups with a name for every axis: those under the ellipsis, and each number, get one of their own. */
function spelledOut(side: Side, hidden: number, sizes: Map<string, number>): Atom[][] {
  return side.flatMap(({ atoms, isBracketed }) => {
    const named = atoms.flatMap(({ text, position }) => {
      if (text === "...") return range(hidden).map((i) => ({ text: `...${i}`, position }));
      if (!/^\d/.test(text)) return [{ text, position }];
      sizes.set(`${text} at ${position}`, Number(text));
      return [{ text: `${text} at ${position}`, position }];
    });
    return !isBracketed && atoms[0]?.text === "..." ? named.map((atom) => [atom]) : [named];
  });
}

function makeRecipe(op: string, pattern: string, x: Tensor, given: AxisSizes): Recipe {
  const { left, right, blame } = parsePattern(op, pattern);
  const hidden = x.ndim - left.length + 1;
  if (hasEllipsis(left) ? hidden < 0 : hidden !== 1) {
    throw blame(0, `the left side does not match the axes of shape [${x.shape}]`);
  }
  if (hasEllipsis(left.filter((group) => group.isBracketed))) {
    throw blame(pattern.indexOf("..."), '"..." cannot be bracketed on the left');
  }
  if (hasEllipsis(right) && !hasEllipsis(left)) throw blame(pattern.lastIndexOf("..."), '"..." is missing on the left');
  const sizes = new Map(
    Object.entries(given).map(([name, size]) => [name, checkInteger(op, `the size of ${name}`, size, 0)]),
  );
  const [from, to] = [left, right].map((side) => spelledOut(side, hidden, sizes));
  const [before, after] = [from, to].map((groups) => groups.flat().map(({ text }) => text));
  const unused = Object.keys(given).find((name) => !before.includes(name) && !after.includes(name));
  if (unused) throw misuse(op)`${quote(unused)} is not an axis of ${quote(pattern)}`;
  const shown = ({ text }: Atom): string => quote(text.replace(/ at \d+$|(?<=\.\.\.)\d+/, ""));

  for (const [axis, group] of from.entries()) {
    const unknown = group.filter(({ text }) => !sizes.has(text));
    if (unknown.length > 1) {
      throw blame(unknown[0].position, `give the size of all but one of ${unknown.map(shown).join(", ")}`);
    }
    const known = sizeOf(group.map(({ text }) => sizes.get(text) ?? 1));
    const length = x.shape[axis];
    if (unknown.length > 0 ? !Number.isInteger(length / known) : length !== known) {
      throw blame(group[0]?.position ?? 0, `axis ${axis} has length ${length}, which does not fit the size ${known}`);
    }
    if (unknown.length > 0) sizes.set(unknown[0].text, length / known);
  }
  const lost = from.flat().find(({ text }) => !after.includes(text));
  if (lost && op !== "reducePattern") throw blame(lost.position, `only reducePattern can drop the axis ${shown(lost)}`);
  for (const atom of to.flat().filter(({ text }) => !before.includes(text))) {
    if (op !== "repeatPattern") throw blame(atom.position, `only repeatPattern can add the axis ${shown(atom)}`);
    if (!sizes.has(atom.text)) throw blame(atom.position, `give the size of the new axis ${shown(atom)}`);
  }

  const sizesOf = (names: readonly string[]): number[] => names.map((name) => sizes.get(name) as number);
  const remaining = before.filter((name) => after.includes(name));
  for (const names of [before, after]) checkSize(op, sizesOf(names));
  checkSize(
    op,
    to.map(() => 1),
  );
  return {
    opened: sizesOf(before),
    reduced: range(before.length).filter((axis) => !after.includes(before[axis])),
    order: after.filter((name) => before.includes(name)).map((name) => remaining.indexOf(name)),
    aligned: sizesOf(after).map((size, axis) => (before.includes(after[axis]) ? size : 1)),
    repeated: sizesOf(after),
    shape: to.map((group) => sizeOf(sizesOf(group.map(({ text }) => text)))),
  };
}

const recipes = new BoundedCache<Recipe>(2 ** 20, (recipe) => 16 * JSON.stringify(recipe).length);

function recipeFor(op: string, pattern: string, x: Tensor, sizes: AxisSizes = {}): Recipe {
  if (!isPlainObject(sizes)) throw misuse(op)`expected sizes such as { h: 4 }, got ${quote(sizes)}`;
  const given = Object.entries(sizes).map(([name, size]) => [name, quote(size)]);
  const key = `${op} ${x.shape} ${typeof pattern === "string" && pattern} ${JSON.stringify(given)}`;
  return recipes.obtain(key, () => makeRecipe(op, pattern, x, sizes));
}

/**
 * Splits, reorders and joins axes by a pattern. A view where that is possible.
 * @example x.rearrange("b t (h d) -> b h t d", { h: 4 })
 */
export const rearrange = /* @__PURE__ */ strict(
  "rearrange",
  (x: TensorLike, pattern: string, sizes?: AxisSizes): Tensor => {
    const source = asTensor("rearrange", x);
    const { opened, order, shape } = recipeFor("rearrange", pattern, source, sizes);
    return viewOf(source, (y) => reshape(permute(reshape(y, opened), order), shape));
  },
);

/** The reductions that a pattern can make. */
export type PatternReduction = "sum" | "mean" | "max" | "min" | "prod" | "any" | "all";

/**
 * Like `rearrange`, and reduces the axes that the right side lacks.
 * @example images.reducePattern("b c (h 2) (w 2) -> b c h w", "max")
 */
export const reducePattern = /* @__PURE__ */ strict(
  "reducePattern",
  (x: TensorLike, pattern: string, reduction: PatternReduction, sizes?: AxisSizes): Tensor => {
    const source = asTensor("reducePattern", x);
    const reductions = { sum, mean, max, min, prod, any, all };
    checkChoice("reducePattern", "the reduction", reduction, Object.keys(reductions));
    const { opened, reduced, order, shape } = recipeFor("reducePattern", pattern, source, sizes);
    const result = reductions[reduction](reshapeMasked(source, opened), reduced);
    return contiguous(rearranged(result, (y) => reshape(permute(y, order), shape)));
  },
);

/**
 * Like `rearrange`, and repeats along the axes that only the right side has.
 * @example gray.repeatPattern("h w -> h w c", { c: 3 })
 */
export const repeatPattern = /* @__PURE__ */ strict(
  "repeatPattern",
  (x: TensorLike, pattern: string, sizes?: AxisSizes): Tensor => {
    const source = asTensor("repeatPattern", x);
    const { opened, order, aligned, repeated, shape } = recipeFor("repeatPattern", pattern, source, sizes);
    return rearranged(source, (y) =>
      reshape(copy(broadcast(reshape(permute(reshape(y, opened), order), aligned), repeated)), shape),
    );
  },
);
