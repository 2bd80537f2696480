import { strict } from "../core/calls.js";
import { checkChoice, checkInteger, checkNumber, checkOptions } from "../core/checks.js";
import { misuse } from "../core/errors.js";
import { checkSize } from "../core/shape.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { embed } from "../primitives/slices.js";
import { clone } from "./copies.js";
import { masked } from "./masks.js";
import { asTensor } from "./operands.js";
import { take } from "./take.js";

const wrapped = (i: number, period: number): number => ((i % period) + period) % period;

/** Which entry of an axis each place takes, counted from the axis's start. */
const SOURCES = {
  edge: (i: number, length: number): number => Math.min(Math.max(i, 0), length - 1),
  reflect: (i: number, length: number): number => length - 1 - Math.abs(wrapped(i, 2 * length - 2 || 1) - length + 1),
  wrap: wrapped,
};

/** The options of `pad`. */
export interface PadOptions {
  mode?: "constant" | "edge" | "reflect" | "wrap";
  /** What the mode "constant" pads with; 0 by default. */
  value?: number;
}

/**
 * Adds entries before and after each axis. One pair of widths serves all axes.
 * @example image.pad([[0, 0], [1, 1], [1, 1]], { mode: "reflect" })
 */
export const pad = /* @__PURE__ */ strict(
  "pad",
  (x: TensorLike, widths: readonly (readonly number[])[], options?: PadOptions): Tensor => {
    const source = asTensor("pad", x);
    const { mode = "constant", value = 0 } = checkOptions("pad", options, ["mode", "value"]);
    checkChoice("pad", "mode", mode, ["constant", ...Object.keys(SOURCES)]);
    if (!Number.isNaN(value)) checkNumber("pad", "value", value);
    const arePairs =
      Array.isArray(widths) && Array.from(widths).every((pair) => Array.isArray(pair) && pair.length === 2);
    if (!arePairs || (widths.length !== 1 && widths.length !== source.ndim)) {
      throw misuse("pad")`expected a [before, after] pair for each axis of ${source}, got ${widths}`;
    }
    const pairs = source.shape.map((_, axis) =>
      Array.from(widths[axis] ?? widths[0], (width) => checkInteger("pad", "a width", width, 0)),
    );
    const shape = source.shape.map((length, axis) => pairs[axis][0] + length + pairs[axis][1]);
    checkSize("pad", shape);
    if (mode === "constant") {
      const stretches = source.shape.map((length, axis) => ({ start: pairs[axis][0], step: 1, length }));
      return masked(
        embed(source, { shape, stretches, filler: value }),
        source.invalid && embed(source.invalid, { shape, stretches }),
      );
    }
    let padded = source;
    for (const [axis, length] of source.shape.entries()) {
      if (shape[axis] === length) continue;
      if (length === 0) throw misuse("pad")`axis ${axis} of ${source} is empty, so it has nothing to pad with`;
      padded = take(
        padded,
        Int32Array.from({ length: shape[axis] }, (_, i) => SOURCES[mode](i - pairs[axis][0], length)),
        axis,
      );
    }
    return padded === source ? clone(source) : padded;
  },
);
