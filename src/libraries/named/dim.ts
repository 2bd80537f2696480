import { checkInteger, checkOptions } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import { backendOf } from "./backend.js";
import type { NamedTensor } from "./named-tensor.js";

/**
 * An axis with a name. With `lengths` it is padded: only that many of its entries count, for each batch entry, say.
 * @example const time = new Dim("time", 50, { lengths: named(pb.tensor([50, 31], { dtype: "int32" }), [batch]) });
 */
export class Dim<const Name extends string = string> {
  readonly lengths: NamedTensor<string, unknown> | null;

  constructor(
    readonly name: Name,
    readonly size: number,
    options?: { lengths?: NamedTensor<string, unknown> | null },
  ) {
    if (typeof name !== "string") throw misuse("Dim")`the name must be a string, got ${quote(name)}`;
    checkInteger("Dim", "size", size, 0);
    this.lengths = checkOptions("Dim", options, ["lengths"]).lengths ?? null;
    if (!this.lengths) return;
    const { dims, dtype, rawTensor } = this.lengths;
    if (!Array.isArray(dims) || !dtype.includes("int") || dims.some((dim) => dim.name === name)) {
      throw misuse("Dim")`the lengths of ${quote(name)} must be a named tensor of integers over other dims`;
    }
    backendOf("Dim", rawTensor).checkLengths?.(rawTensor, this);
  }
}

/** Throws unless two dims of one name are the same axis. */
function checkSame(op: string, a: Dim, b: Dim): void {
  if (a.size !== b.size) throw misuse(op)`the dim ${quote(a.name)} has two sizes, ${a.size} and ${b.size}`;
  if (a.lengths?.rawTensor !== b.lengths?.rawTensor) throw misuse(op)`the dim ${quote(a.name)} has two sets of lengths`;
}

/** A dim or its name, or several. */
export type Dims<Name extends string> = Dim<Name> | Name | readonly (Dim<Name> | Name)[];

/** The places of some dims among others. */
export function placesOf(op: string, among: readonly Dim[], given: Dims<string>): number[] {
  const places = [given].flat().map((dim) => {
    const name = dim instanceof Dim ? dim.name : dim;
    const place = among.findIndex((own) => own.name === name);
    if (place < 0) throw misuse(op)`${quote(name)} is not among the dims ${among.map((own) => own.name)}`;
    if (dim instanceof Dim) checkSame(op, among[place], dim);
    return place;
  });
  if (new Set(places).size < places.length) {
    throw misuse(op)`a dim is listed twice in ${places.map((place) => among[place].name)}`;
  }
  return places;
}

/** The dims of `a`, and then the others of `b`. */
export function unionOf(op: string, a: readonly Dim[], b: readonly Dim[]): Dim[] {
  const isNew = (dim: Dim): boolean => {
    const twin = a.find(({ name }) => name === dim.name);
    if (twin) checkSame(op, twin, dim);
    return !twin;
  };
  return [...a, ...b.filter(isNew)];
}
