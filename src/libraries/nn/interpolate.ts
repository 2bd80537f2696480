// Resizing of signals, images and volumes, one axis at a time.
import { checkChoice, checkFlag, checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import { checkSize, range } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { clone } from "../../ops/copies.js";
import { rearranged, refuseMask } from "../../ops/masks.js";
import { asTensor } from "../../ops/operands.js";
import { inFloats } from "./floats.js";
import { FunctionLayer } from "./function-layer.js";
import { areaTaps, cubicWeight, linearWeight, picked, resampled, type Tap } from "./resampling.js";

const MODES = ["nearest", "nearest-exact", "linear", "bilinear", "trilinear", "bicubic", "area"] as const;
type Mode = (typeof MODES)[number];

/** How many axes the modes resize that blend neighbours. */
const RANKS: Partial<Record<Mode, number>> = { linear: 1, bilinear: 2, trilinear: 3, bicubic: 2 };

/** The options of `interpolate`, which needs either `size` or `scaleFactor`. */
export interface InterpolateOptions {
  /** The new length of every axis after the channels, or of each. */
  size?: number | readonly number[];
  scaleFactor?: number | readonly number[];
  /** "nearest" by default. */
  mode?: "nearest" | "nearest-exact" | "linear" | "bilinear" | "trilinear" | "bicubic" | "area";
  /** Whether the centres of the corner pixels stay in place, rather than their outer edges. */
  alignCorners?: boolean;
  /** Whether to average over all the pixels that a shrunken one covers, as Pillow does. */
  antialias?: boolean;
  /** Whether the spacing follows from the rounded size rather than from `scaleFactor`. */
  recomputeScaleFactor?: boolean;
}

/** One axis: its length before and after, and the distance in old pixels between two new ones. */
interface Resizing {
  readonly from: number;
  readonly to: number;
  readonly spacing: number;
}

/** PyTorch finds the nearest pixel in float32, which decides the places that fall on a border. */
function nearestIndices({ from, to, spacing }: Resizing, shift: number): number[] {
  const step = Math.fround(spacing);
  return range(to).map((i) => Math.min(Math.floor(Math.fround((i + shift) * step)), from - 1));
}

/** The two or four pixels around a place. Those beyond the edge repeat it. */
function neighbourTaps({ from }: Resizing, place: number, isCubic: boolean): Tap[] {
  return (isCubic ? [-1, 0, 1, 2] : [0, 1]).map((offset) => {
    const index = Math.floor(place) + offset;
    const weight = isCubic ? cubicWeight(index - place, -0.75) : linearWeight(index - place);
    return [Math.min(Math.max(index, 0), from - 1), weight];
  });
}

/** The kernel is stretched to the spacing, and what falls beyond the edge is left out. */
function smoothingTaps({ from, spacing }: Resizing, i: number, isCubic: boolean): Tap[] {
  const stretch = Math.max(spacing, 1);
  const reach = (isCubic ? 2 : 1) * stretch;
  const center = (i + 0.5) * spacing;
  const first = Math.max(Math.trunc(center - reach + 0.5), 0);
  const weights = range(Math.min(Math.trunc(center + reach + 0.5), from) - first).map((j) => {
    const distance = (first + j + 0.5 - center) / stretch;
    return isCubic ? cubicWeight(distance, -0.5) : linearWeight(distance);
  });
  const total = weights.reduce((a, b) => a + b);
  return weights.map((weight, j) => [first + j, weight / total]);
}

function resizer(op: string, given?: InterpolateOptions): (x: TensorLike) => Tensor {
  const flags = ["alignCorners", "antialias", "recomputeScaleFactor"] as const;
  const options = checkOptions(op, given, ["size", "scaleFactor", "mode", ...flags]);
  const [alignCorners, antialias, recomputes] = flags.map((flag) => checkFlag(op, flag, options[flag]));
  const mode = checkChoice(op, "mode", options.mode ?? "nearest", MODES);
  const { size, scaleFactor } = options;
  if ((size === undefined) === (scaleFactor === undefined)) {
    throw misuse(op)`give either size or scaleFactor, as in { scaleFactor: 2 }`;
  }
  if ((alignCorners || antialias) && !RANKS[mode]) {
    throw misuse(op)`alignCorners and antialias are for the linear and cubic modes, not ${quote(mode)}`;
  }

  const resizingsOf = (x: Tensor): Resizing[] => {
    const rank = x.ndim - 2;
    if (rank < 1 || rank !== (RANKS[mode] ?? rank) || x.shape.includes(0, 2)) {
      throw misuse(op)`${quote(mode)} needs [batch, channels] and ${RANKS[mode] ?? "1 or more"} further axes that are
        not empty, got ${x}`;
    }
    const wanted = size ?? scaleFactor;
    const list: unknown[] = Array.isArray(wanted) ? wanted : Array(rank).fill(wanted);
    if (list.length !== rank) throw misuse(op)`expected one number, or ${rank} for ${x}, got ${quote(wanted)}`;
    return x.shape.slice(2).map((from, i) => {
      const factor = size === undefined ? checkNumber(op, "scaleFactor", list[i], 0) : null;
      const to = checkInteger(op, "the new size", factor === null ? list[i] : Math.floor(from * factor), 1);
      if (alignCorners) return { from, to, spacing: to > 1 ? (from - 1) / (to - 1) : 0 };
      return { from, to, spacing: factor === null || recomputes ? from / to : 1 / factor };
    });
  };

  const along = (x: Tensor, axis: number, resizing: Resizing): Tensor => {
    const { from, to, spacing } = resizing;
    if (mode === "nearest" || mode === "nearest-exact") {
      return rearranged(x, (y) => picked(y, axis, nearestIndices(resizing, mode === "nearest" ? 0 : 0.5)));
    }
    const tapsAt = (i: number): Tap[] => {
      if (antialias) return smoothingTaps(resizing, i, mode === "bicubic");
      return neighbourTaps(resizing, alignCorners ? i * spacing : (i + 0.5) * spacing - 0.5, mode === "bicubic");
    };
    return resampled(x, axis, mode === "area" ? areaTaps(from, to) : range(to).map(tapsAt));
  };

  return (input) => {
    const source = asTensor(op, input);
    const resizings = resizingsOf(source);
    checkSize(op, [...source.shape.slice(0, 2), ...resizings.map(({ to }) => to)]);
    // As in PyTorch, only the plain cubic mode moves the pixels of an axis whose length stays.
    const changes = ({ from, to, spacing }: Resizing): boolean =>
      to !== from || (mode === "bicubic" && !antialias && spacing !== 1);
    const changed = range(resizings.length).filter((i) => changes(resizings[i]));
    // The last axis is the dearest to resample, so it goes when the tensor is smallest.
    const shrinks = (i: number): boolean => resizings[i].to < resizings[i].from;
    const order = [...changed.filter(shrinks), ...changed.filter((i) => !shrinks(i)).reverse()];
    const resize = (x: Tensor): Tensor =>
      order.length === 0 ? clone(x) : order.reduce((y, i) => along(y, i + 2, resizings[i]), x);
    return mode.startsWith("nearest") ? resize(source) : inFloats(op, [refuseMask(op, source)], resize);
  };
}

/**
 * Resizes the axes after [batch, channels]. The nearest modes keep any dtype and move a mask along.
 * @example nn.interpolate(images, { size: [224, 224], mode: "bilinear", antialias: true })
 */
export const interpolate = (x: TensorLike, options: InterpolateOptions): Tensor => resizer("interpolate", options)(x);

/** `interpolate` as a layer. */
export class Upsample extends FunctionLayer {
  constructor(options: InterpolateOptions) {
    super(resizer("Upsample", options));
  }
}
