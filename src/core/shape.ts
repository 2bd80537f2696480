import { checkInteger, isPlainObject } from "./checks.js";
import type { DType } from "./dtype.js";
import { misuse, quote } from "./errors.js";

/** The length of each axis. */
export type Shape = readonly number[];
/** One axis, several, or `null` for all. Negative axes count from the end. */
export type Axes = number | readonly number[] | null;

/** What is known of a tensor without its values. */
export interface Spec {
  readonly shape: Shape;
  readonly dtype: DType;
}

/** Indices are int32, which bounds the elements of a tensor. */
const MOST_ELEMENTS = 2 ** 31 - 1;
/** The most axes that a tensor may have. */
export const MOST_AXES = 64;

/** The number of elements. */
export function sizeOf(shape: Shape): number {
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) size *= shape[axis];
  return size;
}

/** Whether two lists of numbers are equal. */
export function sameShape(a: Shape, b: Shape): boolean {
  if (a === b) return true;
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

/** `[0, 1, …, count - 1]`. */
export function range(count: number): number[] {
  const numbers: number[] = [];
  for (let i = 0; i < count; i++) numbers.push(i);
  return numbers;
}

/** The steps, in elements, of a row-major array. */
export function rowMajorSteps(shape: Shape): number[] {
  const steps: number[] = [];
  for (let axis = 0; axis < shape.length; axis++) steps.push(0);
  for (let axis = shape.length - 1, step = 1; axis >= 0; axis--) {
    steps[axis] = step;
    step *= shape[axis] || 1;
  }
  return steps;
}

/** Throws if a tensor of this shape would have too many elements or axes. */
export function checkSize(op: string, shape: Shape): void {
  if (shape.length > MOST_AXES) throw misuse(op)`${shape.length} axes are too many; the limit is ${MOST_AXES}`;
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) size *= shape[axis] || 1;
  if (size > MOST_ELEMENTS) throw misuse(op)`shape ${shape} is too large; the limit is ${MOST_ELEMENTS} elements`;
}

/** A copy of a shape that a caller gave. A bare number is a shape of one axis. */
export function checkShape(op: string, given: unknown): Shape {
  const shape: unknown = typeof given === "number" ? [given] : given;
  if (!Array.isArray(shape)) throw misuse(op)`expected a shape such as [2, 3], got ${quote(given)}`;
  const sizes: number[] = [];
  for (let axis = 0; axis < shape.length; axis++) {
    if (!Number.isInteger(shape[axis]) || shape[axis] < 0) {
      throw misuse(op)`a shape holds whole numbers from 0 up, got ${shape}`;
    }
    sizes.push(Math.abs(shape[axis]));
  }
  checkSize(op, sizes);
  return sizes;
}

/** The shape that both shapes broadcast to, or `null` if there is none. */
export function broadcastPair(a: Shape, b: Shape): Shape | null {
  if (b.length === 0 || sameShape(a, b)) return a;
  const [longer, shorter] = a.length >= b.length ? [a, b] : [b, a];
  const shape = longer.slice();
  for (let axis = longer.length - shorter.length, i = 0; i < shorter.length; axis++, i++) {
    if (shape[axis] === 1) shape[axis] = shorter[i];
    else if (shorter[i] !== 1 && shorter[i] !== shape[axis]) return null;
  }
  return shape;
}

/** Whether a tensor of shape `from` can be broadcast to exactly `to`. */
export function broadcastsTo(from: Shape, to: Shape): boolean {
  return from.length <= to.length && from.every((size, i) => size === 1 || size === to[to.length - from.length + i]);
}

/** The shape that all operands broadcast to. */
export function broadcastShapes(op: string, operands: readonly { readonly shape: Shape }[]): Shape {
  let shape: Shape | null = operands.length > 0 ? operands[0].shape : [];
  for (let i = 1; shape && i < operands.length; i++) shape = broadcastPair(shape, operands[i].shape);
  if (shape) return shape;
  throw misuse(op)`cannot broadcast shapes ${operands.map((x) => x.shape)}: from the last axis on, sizes must be equal
    or 1`;
}

/** An axis of `x` counted from 0. `rank` is larger than that of `x` where the op adds an axis. */
export function checkAxis(op: string, axis: unknown, x: Spec, rank = x.shape.length): number {
  if (isPlainObject(axis))
    throw misuse(op)`expected an axis, got ${axis}. It comes before the options, as in sum(1, { keepdims: true }).`;
  const given = checkInteger(op, "axis", axis);
  if (given < -rank || given >= rank) throw misuse(op)`axis ${given} is out of range for ${x}`;
  return given < 0 ? given + rank : given;
}

/** The axis of an op that goes along one: the last, unless one is given. */
export const checkAxisOrLast = (op: string, axis: unknown, x: Spec, rank?: number): number =>
  checkAxis(op, axis === undefined ? -1 : axis, x, rank);

/** Distinct axes of `x` counted from 0, in the order given; all of them for `null` or `undefined`. */
export function checkAxes(op: string, axes: Axes | undefined, x: Spec): number[] {
  if (axes === null || axes === undefined) return range(x.shape.length);
  if (!Array.isArray(axes)) return [checkAxis(op, axes, x)];
  const checked = Array.from(axes, (axis) => checkAxis(op, axis, x));
  if (checked.some((axis, i) => checked.indexOf(axis) !== i)) throw misuse(op)`axes ${axes} repeat an axis of ${x}`;
  return checked;
}

/** The next multiple of `unit`. */
export const roundUp = (size: number, unit: number): number => Math.ceil(size / unit) * unit;
