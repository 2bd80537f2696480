// The primitives that turn a matrix into codes and scales, and back. `kernels/quantized/format.ts` gives the layout.
import { sizeOf } from "../core/shape.js";
import { reshapeView, type View } from "../core/view.js";
import { apply } from "../dispatch/apply.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { Expr } from "../formulas/expr.js";
import { contiguousView } from "../kernels/map.js";
import { dequantizeKernel, quantizeKernel } from "../kernels/quantized/convert.js";
import { codesInWord, type Format, wordsInGroup, zeroCode } from "../kernels/quantized/format.js";
import { overStacks } from "./families.js";
import { reshape } from "./layout.js";
import { cast, mapper } from "./map.js";
import { iota } from "./sequences.js";
import { narrow } from "./slices.js";

/** What is made of codes and scales: rows of this length. */
export interface Dequantization extends Format {
  readonly columns: number;
}

/** All rows of a stack as one row-major matrix. */
function rowsOf(view: View): View {
  const { shape } = view;
  return reshapeView(contiguousView(view), [sizeOf(shape.slice(0, -1)), shape[shape.length - 1]]) as View;
}

const quantizePrimitive = /* @__PURE__ */ overStacks<"quantize", Format>("quantize", {
  isConstant: true,
  infer([{ shape }], format) {
    const groups = Math.ceil(shape[shape.length - 1] / format.groupSize);
    return [
      { shape: shape.with(-1, groups * wordsInGroup(format)), dtype: "int32" },
      { shape: shape.with(-1, groups), dtype: "bfloat16" },
    ];
  },
  kernel: ([x], [codes, scales], format) =>
    quantizeKernel(format, rowsOf(x), { codes: rowsOf(codes), scales: rowsOf(scales) }),
});

const narrowed = (x: Tensor): Tensor => (x.dtype === "float64" ? cast(x, "float32") : x);

/** The codes and the scales of each row. */
export const quantizeRows = (x: Tensor, format: Format): readonly Tensor[] =>
  apply(quantizePrimitive, [narrowed(x)], format);

const decoder = (bits: Format["bits"]): ReturnType<typeof mapper> =>
  mapper("dequantize", (word: Expr, place: Expr, scale: Expr) => {
    const code = word.call("shiftRight", place.mul(bits)).call("bitwiseAnd", 2 ** bits - 1);
    return code.sub(zeroCode({ bits })).cast("float32").mul(scale.cast("float32"));
  });

const DECODERS = { 4: /* @__PURE__ */ decoder(4), 8: /* @__PURE__ */ decoder(8) };

const dequantizePrimitive = /* @__PURE__ */ overStacks("dequantize", {
  isConstant: true,
  infer: ([{ shape }], { columns }) => [{ shape: shape.with(-1, columns), dtype: "float32" }],
  kernel: ([codes, scales], [y], format) =>
    dequantizeKernel(format, { codes: rowsOf(codes), scales: rowsOf(scales) }, rowsOf(y)),
  composite([codes, scales], params) {
    const { shape } = scales;
    const words = reshape(codes, [...shape, wordsInGroup(params), 1]);
    const entries = DECODERS[params.bits]([
      words,
      iota(codesInWord(params), codes.device),
      reshape(scales, [...shape, 1, 1]),
    ]);
    const rows = reshape(entries, shape.with(-1, shape[shape.length - 1] * params.groupSize));
    return [narrow(rows, shape.length - 1, 0, params.columns)];
  },
});

/** The rows that codes and scales stand for, in float32. */
export const dequantizeRows = (codes: Tensor, scales: Tensor, format: Format, columns: number): Tensor =>
  apply(dequantizePrimitive, [codes, narrowed(scales)], { ...format, columns })[0];
