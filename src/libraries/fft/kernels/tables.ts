// The constants that transforms read: roots of unity, and what is derived from them. Each is made once for a length.
import { BoundedCache } from "../../../core/cache.js";
import type { DType, NumberArray } from "../../../core/dtype.js";
import type { Shape } from "../../../core/shape.js";
import { allocateView, type View } from "../../../core/view.js";

const tables = new BoundedCache<View>(2 ** 27, ({ storage }) => storage.array.byteLength);

/** The table that `name`, the dtype and the shape determine. `fill` writes it on first use. */
export function table(name: string, dtype: DType, shape: Shape, fill: (view: View) => void): View {
  return tables.obtain(`${name} ${dtype} ${shape}`, () => {
    const view = allocateView(dtype, shape);
    fill(view);
    return view;
  });
}

/** The cosine and sine of `power / order` of a turn. Whole quarter turns are taken off first, without rounding. */
export function rootOfUnity(power: number, order: number): [cos: number, sin: number] {
  const quarters = Math.round((4 * power) / order);
  const angle = (Math.PI / 2) * ((4 * power - quarters * order) / order);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  if (quarters % 2 === 0) return quarters % 4 === 0 ? [cos, sin] : [-cos, -sin];
  return quarters % 4 === 1 ? [-sin, cos] : [sin, -cos];
}

/** Writes exp(sign × 2πi × powerAt(i) / order) to each element `i` in turn. */
function fillWithRoots({ storage }: View, sign: number, order: number, powerAt: (i: number) => number): void {
  const array = storage.array as NumberArray;
  for (let i = 0; i < storage.size; i++) {
    const [cos, sin] = rootOfUnity(powerAt(i), order);
    array[2 * i] = cos;
    array[2 * i + 1] = sign * sin;
  }
}

/** exp(-2πi j / length) for each j below the length. */
export function rootsTable(dtype: DType, length: number): View {
  return table("roots", dtype, [length], (view) => fillWithRoots(view, -1, length, (j) => j));
}

/** exp(sign × 2πi jk / (rows × columns)) in row j and column k. */
export function twiddlesTable(dtype: DType, sign: number, rows: number, columns: number): View {
  return table(`twiddles ${sign}`, dtype, [rows, columns], (view) =>
    fillWithRoots(view, sign, rows * columns, (i) => Math.floor(i / columns) * (i % columns)),
  );
}

/** exp(sign × πi j² / length) for each j below the length. */
export function chirpTable(dtype: DType, sign: number, length: number): View {
  // The square grows by odd numbers, and drops whole turns as it goes: j² itself may be beyond 2^53.
  let square = 0;
  const nextSquare = (j: number): number => {
    if (j > 0) square = (square + 2 * j - 1) % (2 * length);
    return square;
  };
  return table(`chirp ${sign}`, dtype, [length], (view) => fillWithRoots(view, sign, 2 * length, nextSquare));
}

/** Where each frequency lies after passes with these radices: at the number with the same digits in reverse. */
export function placesTable(length: number, radices: readonly number[]): View {
  return table("places", "int32", [length], ({ storage }) => {
    for (let frequency = 0; frequency < length; frequency++) {
      let [place, rest] = [0, frequency];
      for (const radix of radices) [place, rest] = [place * radix + (rest % radix), Math.floor(rest / radix)];
      storage.array[frequency] = place;
    }
  });
}
