// The types of what is read from a tensor, whose dtype and shape only the program knows.
import type { TypedArray } from "../core/dtype.js";

/** A value whose type depends on a dtype and a shape. Like the result of `JSON.parse`, it is trusted. */
// biome-ignore lint/suspicious/noExplicitAny: any other type would need a cast at each use.
export type ByDtype = any;

type Visit<Result> = (value: ByDtype, index: number, array: ByDtype) => Result;
type Fold = (total: ByDtype, value: ByDtype, index: number, array: ByDtype) => ByDtype;
type Copy<Original> = Original & { readonly buffer: ArrayBuffer };

/** The members that a union of typed arrays makes useless, since each use would have to suit numbers and bigints. */
export interface ElementAccess {
  [index: number]: ByDtype;
  [Symbol.iterator](): IterableIterator<ByDtype>;
  entries(): IterableIterator<[number, ByDtype]>;
  at(index: number): ByDtype;
  includes(value: ByDtype, from?: number): boolean;
  indexOf(value: ByDtype, from?: number): number;
  fill(value: ByDtype, start?: number, end?: number): this;
  set(values: ArrayLike<ByDtype>, offset?: number): void;
  subarray(start?: number, end?: number): this;
  slice(start?: number, end?: number): Copy<this>;
  map(visit: Visit<ByDtype>, self?: unknown): Copy<this>;
  filter(visit: Visit<unknown>, self?: unknown): Copy<this>;
  every(visit: Visit<unknown>, self?: unknown): boolean;
  some(visit: Visit<unknown>, self?: unknown): boolean;
  findIndex(visit: Visit<boolean>, self?: unknown): number;
  forEach(visit: Visit<void>, self?: unknown): void;
  reduce(fold: Fold, initial?: ByDtype): ByDtype;
}

/** A typed array of any dtype. Its elements are bigints for int64, and otherwise numbers. */
export type Elements = ElementAccess & TypedArray;
