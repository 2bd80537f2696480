// Real or complex numbers inside a kernel, so that one text builds the kernel for both.
import { range } from "../../../core/shape.js";
import type { Span } from "../../../kernels/stream/sweep.js";
import type { KernelBuilder } from "../../../language/builder.js";
import type { Int, IntLike, Pointer, Vector } from "../../../language/values.js";

/** A vector of real parts and, if they are complex, one of imaginary parts. */
export type Entries = readonly Vector[];

/** The complex conjugates. */
export const conjugated = ([re, im]: Entries): Entries => (im ? [re, im.neg()] : [re]);

/** The products, lane by lane. */
export const product = ([a, b]: Entries, [c, d]: Entries): Entries =>
  b ? [b.negMulAdd(d, a.mul(c)), b.mulAdd(c, a.mul(d))] : [a.mul(c)];

/** `total` less the product of the others. */
export const lessProduct = ([re, im]: Entries, [a, b]: Entries, [c, d]: Entries): Entries =>
  im ? [b.mulAdd(d, a.negMulAdd(c, re)), b.negMulAdd(c, a.negMulAdd(d, im))] : [a.negMulAdd(c, re)];

/** |re| + |im|. */
export const roughSize = (x: Entries): Vector => x.map((part) => part.abs()).reduce((a, b) => a.add(b));

/** Prepares to divide by the same numbers many times, with no square that could overflow. */
export function dividingBy(divisor: Entries): (x: Entries) => Entries {
  if (divisor.length === 1) return ([x]) => [x.div(divisor[0])];
  const size = roughSize(divisor);
  const [re, im] = divisor.map((part) => part.div(size));
  const square = re.mulAdd(re, im.mul(im));
  const turn = [re.div(square), im.neg().div(square)];
  return (x) => product(x, turn).map((part) => part.div(size));
}

/** The same place in each plane of a matrix. */
export class Place {
  constructor(readonly planes: readonly Pointer[]) {}

  /** The first entry of a matrix whose `parts` the launch passes. */
  static of(k: KernelBuilder, access: "input" | "output" | "update", name: string, parts: number): Place {
    return new Place(range(parts).map((part) => k[access](name, "float64", part)));
  }

  at(entries: IntLike): Place {
    return new Place(this.planes.map((plane) => plane.at(entries)));
  }

  variable(): Place {
    return new Place(this.planes.map((plane) => plane.variable()));
  }

  advance(entries: IntLike): void {
    for (const plane of this.planes) plane.advance(entries);
  }

  load(count?: IntLike): Entries {
    return this.planes.map((plane) => plane.load(count));
  }

  loadSplat(): Entries {
    return this.planes.map((plane) => plane.loadSplat());
  }

  store(entries: Entries, count?: IntLike): void {
    for (const [part, plane] of this.planes.entries()) plane.store(entries[part], count);
  }

  /** The entries of this row that a span covers. */
  read(span: Span): Entries {
    return this.planes.map((plane) => span.load(plane));
  }

  write(span: Span, entries: Entries): void {
    for (const [part, plane] of this.planes.entries()) span.store(plane, entries[part]);
  }
}

/** Assigns to variables. */
export function assign(variables: Entries, values: Entries): void {
  for (const [part, variable] of variables.entries()) variable.set(values[part]);
}

/** Emits `body` for the block's band of so many vectors of columns. The last band goes a vector at a time. */
export function eachBand(
  k: KernelBuilder,
  columns: Int,
  vectors: number,
  body: (first: Int, vectors: number, count?: Int) => void,
): void {
  const first = k.block().mul(vectors * k.lanes);
  k.if(
    columns.sub(first).greaterEqual(vectors * k.lanes),
    () => body(first, vectors),
    () => k.for(first, columns, k.lanes, (column) => body(column, 1, columns.sub(column).min(k.lanes))),
  );
}
