// Quantized weights, decoded as they are read. `kernels/quantized/format.ts` gives the layout.
import type { View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import { codesInWord, type Format, zeroCode } from "../../kernels/quantized/format.js";
import type { BackwardParams, Kernels } from "../../primitives/catalog.js";
import type { Recorder } from "../recorder.js";
import type { Shader } from "../wgsl/shader.js";
import { factorOf, multiplyInto } from "./matmul.js";
import type { Factor } from "./products/product.js";

/** Codes and scales. */
type Matrix = readonly View[];

/** The four entries of a row from a multiple of four on. They share a word and a scale, even at the end of the row. */
function fourEntries(shader: Shader, [codes, scales]: Matrix, format: Format, row: string[], column: string): string {
  const { bits, groupSize } = format;
  const word = `bitcast<u32>(${shader.at(codes, [...row, `(${column}) >> ${Math.log2(codesInWord(format))}`])})`;
  const shifts = `u32((${column}) & ${codesInWord(format) - 1}) * ${bits} + vec4u(0, 1, 2, 3) * ${bits}`;
  const scale = shader.at(scales, [...row, `(${column}) >> ${Math.log2(groupSize)}`]);
  return `((vec4f((vec4(${word}) >> (${shifts})) & vec4(${2 ** bits - 1}u)) - ${zeroCode(format)}) * ${scale})`;
}

/** The matrix as a factor, whose rows of this length lie along the depth or along the lines. */
function quantizedFactor(matrix: Matrix, format: Format, length: number, isAlongDepth: boolean): Factor {
  const [row, column] = isAlongDepth ? ["line", "p"] : ["p", "line"];
  const four = (shader: Shader): string => `return ${fourEntries(shader, matrix, format, [row], column)};`;
  return {
    isAlongDepth,
    entry: (shader) => `return ${fourEntries(shader, matrix, format, [row], `${column} & ~3`)}[${column} & 3];`,
    four: length % 4 === 0 ? four : undefined,
  };
}

/** The kernel of `dequantize`. */
export function dequantize(gpu: Recorder, { inputs, outputs: [y], params }: Call<Kernels["dequantize"]>): void {
  gpu.forEach(y.shape.with(-1, Math.ceil(params.columns / 4)), (shader, indices) => {
    const [row, column] = [indices.slice(0, -1), `4 * ${indices.at(-1)}`];
    return shader.setFour(y, [...row, column], fourEntries(shader, inputs, params, row, column));
  });
}

/** The kernel of a product with the matrix's transpose. */
export function quantizedLinear(gpu: Recorder, { inputs: [x, ...matrix], outputs, params }: Call<Format>): void {
  const [, depth] = x.shape;
  multiplyInto(gpu, { left: factorOf(x), right: quantizedFactor(matrix, params, depth, true), depth }, outputs);
}

/** The kernel of its gradient, which only the input has. */
export function quantizedLinearGradient(
  gpu: Recorder,
  { inputs: [dy, x, ...matrix], outputs, params: { params } }: Call<BackwardParams<Format>>,
): void {
  const right = quantizedFactor(matrix, params, x.shape[1], false);
  multiplyInto(gpu, { left: factorOf(dy), right, depth: dy.shape[1] }, outputs);
}
