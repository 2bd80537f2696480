// The closed forms for matrices of 2 × 2, which the QR iteration shifts by and ends with.
import type { Matrix } from "./matrix.js";
import { lengthOf, minus, over, plus, rootOf, type Scalar, scalar, scaled, sizeOfScalar, times } from "./scalars.js";

/** The eigenvalues of a real 2 × 2 block as `offsetsOfBlock` has them. Of a conjugate pair, the first is above the axis. */
function realOffsets(half: number, b: number, c: number, unit: number): [Scalar, Scalar] {
  const p = half / unit;
  const coupling = (b / unit) * (c / unit);
  const discriminant = p * p + coupling;
  const root = Math.sqrt(Math.abs(discriminant));
  if (discriminant < 0) return [scalar(half, root * unit), scalar(half, -root * unit)];
  const far = p < 0 ? p - root : p + root;
  return [scalar(far * unit), scalar((-coupling / far) * unit)];
}

/** The eigenvalues of the 2 × 2 block at a row, less its last entry. The first is no smaller than the second. */
export function offsetsOfBlock(h: Matrix, i: number): [far: Scalar, near: Scalar] {
  const half = scalar((h.re(i, i) - h.re(i + 1, i + 1)) / 2, (h.im(i, i) - h.im(i + 1, i + 1)) / 2);
  const unit =
    Math.abs(half.re) + Math.abs(half.im) + Math.sqrt(h.roughSize(i, i + 1)) * Math.sqrt(h.roughSize(i + 1, i));
  if (unit === 0) return [half, half];
  if (!h.isComplex) return realOffsets(half.re, h.re(i, i + 1), h.re(i + 1, i), unit);
  const [p, b, c] = [half, h.get(i, i + 1), h.get(i + 1, i)].map((x) => over(x, scalar(unit)));
  const coupling = times(b, c);
  const root = rootOf(plus(times(p, p), coupling));
  const far = p.re * root.re + p.im * root.im < 0 ? minus(p, root) : plus(p, root);
  return [scaled(far, unit), scaled(over(coupling, far), -unit)];
}

/** The rotation that takes (x, y) to a multiple of (1, 0). */
export function rotationFor(x: Scalar, y: Scalar): [cos: number, sin: Scalar] {
  const size = sizeOfScalar(x);
  const length = lengthOf(size, sizeOfScalar(y));
  if (length === 0) return [1, y];
  const sin = scalar(y.re / length, -y.im / length);
  return [size / length, size === 0 ? sin : times(sin, over(x, scalar(size)))];
}
