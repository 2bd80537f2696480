import { strict } from "../core/calls.js";
import { checkChoice, checkInteger, checkOptions } from "../core/checks.js";
import { misuse, quote } from "../core/errors.js";
import { isInteger } from "../core/limits.js";
import { checkSize, range, type Shape } from "../core/shape.js";
import { fromArray } from "../dispatch/devices.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { takeChecked } from "../primitives/indexing.js";
import { broadcast } from "../primitives/layout.js";
import { joinAlongAxes } from "../primitives/mosaic.js";
import { replaced } from "../primitives/selection.js";
import { embed, narrow } from "../primitives/slices.js";
import { checkFit } from "./convert.js";
import type { Filler } from "./creation.js";
import { masked, rearranged, refuseMask } from "./masks.js";
import { asDtype, asTensor } from "./operands.js";

const wrapped = (i: number, period: number): number => ((i % period) + period) % period;

/** Which entry of an axis each place takes, counted from the axis's start. */
const SOURCES = {
  edge: (i: number, length: number): number => Math.min(Math.max(i, 0), length - 1),
  reflect: (i: number, length: number): number => length - 1 - Math.abs(wrapped(i, 2 * length - 2 || 1) - length + 1),
  symmetric: (i: number, length: number): number => Math.min(wrapped(i, 2 * length), wrapped(-1 - i, 2 * length)),
  wrap: wrapped,
};

/** The options of `pad`. */
export interface PadOptions {
  /** "symmetric" repeats the entry at the edge, and "reflect" does not. */
  mode?: "constant" | keyof typeof SOURCES;
  /** What the mode "constant" pads with; 0 by default. A tensor keeps its gradient. */
  value?: Filler;
}

/** One width for all sides, one [before, after] pair for all axes, or a pair for each. */
type Widths = number | readonly number[] | readonly (readonly number[])[];

function checkWidths(x: Tensor, given: Widths): number[][] {
  const isPair = (pair: unknown): boolean => Array.isArray(pair) && pair.length === 2;
  const widths: unknown =
    typeof given === "number" ? [[given, given]] : isPair(given) && typeof given[0] === "number" ? [given] : given;
  if (
    !Array.isArray(widths) ||
    !Array.from(widths).every(isPair) ||
    (widths.length !== 1 && widths.length !== x.ndim)
  ) {
    throw misuse("pad")`expected a [before, after] pair for each axis of ${x}, or one width, got ${given}`;
  }
  return x.shape.map((_, axis) =>
    Array.from(widths[axis] ?? widths[0], (width: unknown) => checkInteger("pad", "a width", width, 0)),
  );
}

function paddedWith(x: Tensor, value: Filler, pairs: readonly number[][], shape: Shape): Tensor {
  const stretches = x.shape.map((length, axis) => ({ start: pairs[axis][0], step: 1, length }));
  const invalid = x.invalid && embed(x.invalid, { shape, stretches });
  if (typeof value === "number") {
    if (isInteger(x.dtype)) checkFit("pad", [value], x.dtype);
    return masked(embed(x, { shape, stretches, filler: value }), invalid);
  }
  const filler = refuseMask("pad", asDtype("pad", value, x.dtype, x.device));
  if (filler.ndim > 0) throw misuse("pad")`the value must be one number, got ${quote(value)}`;
  return masked(replaced(broadcast(filler, shape), { stretches, shape: x.shape, axes: [], place: 0 }, [], x), invalid);
}

type Mode = keyof typeof SOURCES;

/** What goes before `x` along an axis, `x` itself, and what goes after. */
function piecesAlong(x: Tensor, mode: Mode, [before, after]: readonly number[], axis: number): Tensor[] {
  const length = x.shape[axis];
  if (length === 0) throw misuse("pad")`axis ${axis} of ${x} is empty, so it has nothing to pad with`;
  const margin = (start: number, width: number): Tensor => {
    const indices = new Int32Array(width).map((_, i) => SOURCES[mode](start + i, length));
    if (width >= length) return takeChecked(x, fromArray(indices, "int32", [width], x.device), axis);
    // A shorter margin never turns round, so it is a view.
    const step = width > 1 ? indices[1] - indices[0] : 1;
    return broadcast(narrow(x, axis, indices[0] ?? 0, step ? width : 1, step || 1), x.shape.with(axis, width));
  };
  return [margin(-before, before), x, margin(length, after)];
}

/**
 * Adds entries before and after each axis. One width, or one pair of them, serves all axes.
 * @example image.pad([[0, 0], [1, 1], [1, 1]], { mode: "reflect" })
 */
export const pad = /* @__PURE__ */ strict("pad", (x: TensorLike, widths: Widths, options?: PadOptions): Tensor => {
  const source = asTensor("pad", x);
  const { mode = "constant", value = 0 } = checkOptions("pad", options, ["mode", "value"]);
  checkChoice("pad", "mode", mode, ["constant", ...Object.keys(SOURCES)]);
  const pairs = checkWidths(source, widths);
  const shape = source.shape.map((length, axis) => pairs[axis][0] + length + pairs[axis][1]);
  checkSize("pad", shape);
  if (mode === "constant") return paddedWith(source, value, pairs, shape);
  if (value !== 0) throw misuse("pad")`only the mode "constant" takes a value, not ${quote(mode)}`;
  const axes = range(source.ndim).filter((axis) => shape[axis] > source.shape[axis]);
  return rearranged(source, (y) =>
    joinAlongAxes(y, axes, (piece, axis) => piecesAlong(piece, mode, pairs[axis], axis)),
  );
});
