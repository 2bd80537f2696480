import { misuse, quote } from "../../core/errors.js";
import { sameShape } from "../../core/shape.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { backendOf } from "./backend.js";
import { Dim, unionOf } from "./dim.js";

/** An array whose axes have names. `Names` is the union of them, which lets the compiler check their use. */
export class NamedTensor<Names extends string = string, Raw = Tensor> {
  readonly dims: readonly Dim<Names>[];
  /** Not #private, so that `compile` can find it. */
  private raw: Raw;

  /** The same as `named`. */
  constructor(raw: Raw, dims: readonly Dim<Names>[]) {
    if (!Array.isArray(dims) || !dims.every((dim) => dim instanceof Dim)) {
      throw misuse("named")`expected an array of Dims, got ${quote(dims)}`;
    }
    const names = dims.map(({ name }) => name);
    if (new Set(names).size < names.length) throw misuse("named")`a dim is listed twice in ${names}`;
    for (const { lengths } of dims) unionOf("named", dims, lengths?.dims ?? []);
    this.dims = Object.freeze([...dims]);
    this.raw = this.checked("named", raw);
  }

  /** The array itself, with its axes in the order of `dims`. One that is assigned must have their sizes. */
  get rawTensor(): Raw {
    return this.raw;
  }

  set rawTensor(raw: Raw) {
    this.raw = this.checked("rawTensor", raw);
  }

  /** The name of the array's dtype. */
  get dtype(): string {
    return backendOf("dtype", this.raw).getDtypeNameRaw(this.raw);
  }

  private checked(op: string, raw: Raw): Raw {
    const shape = backendOf(op, raw).getShapeTupleRaw(raw);
    const sizes = this.dims.map(({ size }) => size);
    if (sameShape(shape, sizes)) return raw;
    throw misuse(op)`shape ${shape} does not match the dims ${this.dims.map(({ name, size }) => `${name}: ${size}`)}`;
  }
}

/** The type of the array that a named tensor holds. It may later be one that needs no gradient. */
export type Held<Raw> = Raw extends Tensor ? Tensor : Raw;

/**
 * Names the axes of an array.
 * @example const x = named(pb.randn([2, 8]), [batch, feature]);
 */
export function named<Raw, const List extends readonly Dim[]>(
  raw: Raw,
  dims: List,
): NamedTensor<List[number]["name"], Held<Raw>> {
  return new NamedTensor(raw as Held<Raw>, dims);
}

/** Returns the value if it is a named tensor. */
export function checkNamed<T>(op: string, x: T): T {
  if (x instanceof NamedTensor) return x;
  throw misuse(op)`expected a named tensor, got ${quote(x)}. Use named(raw, dims).`;
}

/** The array with its axes in the order of `dims`, which hold all of its own, and of length 1 for the others. */
export function aligned<Raw>({ rawTensor, dims: own }: NamedTensor<string, Raw>, dims: readonly Dim[]): Raw {
  const backend = backendOf("named", rawTensor);
  const places = dims.map(({ name }) => own.findIndex((dim) => dim.name === name));
  const ordered = backend.transposeRaw(
    rawTensor,
    places.filter((place) => place >= 0),
  );
  return places.reduce((raw, place, axis) => (place < 0 ? backend.expandDimsRaw(raw, axis) : raw), ordered);
}
