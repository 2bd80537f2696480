// Products of matrices that lie in memory, in any float dtype or int32.
import type { DType } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { transposeView, type View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import { copying, type Mapping } from "../../formulas/mapping.js";
import type { MatmulParams } from "../../primitives/matmul.js";
import type { Recorder } from "../recorder.js";
import { writeFormula } from "../wgsl/formula.js";
import { isAligned, type Shader } from "../wgsl/shader.js";
import { accumulatorOf, converted, LANES, typeOf } from "../wgsl/types.js";
import { multiply } from "./products/multiply.js";
import type { Factor, Product } from "./products/product.js";

/** A stack of [lines, depth] as a factor. */
export function factorOf(view: View): Factor {
  const { shape, steps, dtype } = view;
  const [lines, depth] = [shape.length - 2, shape.length - 1];
  const isAlongDepth = shape[lines] === 1 || Math.abs(steps[depth]) <= Math.abs(steps[lines]);
  const axis = isAlongDepth ? depth : lines;
  const returning = (shader: Shader, load: (indices: string[]) => string): string => {
    const [outer, unravelling] = shader.unravel("item", shape.slice(0, -2), "i");
    return `${unravelling} return ${load([...outer, "line", "p"])};`;
  };
  const four = (shader: Shader): string => returning(shader, (indices) => shader.four(view, indices, axis));
  return {
    isAlongDepth,
    entry: (shader) => returning(shader, (indices) => converted(shader.at(view, indices), dtype, accumulatorOf(dtype))),
    four: dtype !== "bool" && isAligned(view, axis) ? four : undefined,
  };
}

/** The bare `sum` in the dtype that an epilogue takes it in. */
function sumAs(dtype: DType, inFours: boolean): string {
  const convert = (value: string): string => converted(value, accumulatorOf(dtype), dtype);
  return inFours ? `vec4(${LANES.map((lane) => convert(`sum.${lane}`))})` : convert("sum");
}

/** Multiplies factors into stacks of matrices, through an epilogue that takes the sum and then the `extras`. */
export function multiplyInto(
  gpu: Recorder,
  factors: Pick<Product, "left" | "right" | "depth">,
  outputs: readonly View[],
  epilogue: Mapping = copying(outputs[0].dtype),
  extras: readonly View[] = [],
): void {
  const { shape } = outputs[0];
  const [batch, [rows, columns]] = [shape.slice(0, -2), shape.slice(-2)];
  const [dtype] = epilogue.formula.inputs;
  multiply(gpu, {
    ...factors,
    type: typeOf(dtype) === "f32" ? "f32" : "i32",
    items: sizeOf(batch),
    rows,
    columns,
    finishesFours: columns % 4 === 0,
    finish(shader, inFours) {
      const [outer, unravelling] = shader.unravel("item", batch, "i");
      const inputs = [sumAs(dtype, inFours), ...extras];
      return unravelling + writeFormula(shader, epilogue, inputs, outputs, [...outer, "row", "column"], inFours);
    },
  });
}

/** The kernel of `product`. */
export function matmul(gpu: Recorder, { inputs: [a, b, ...extras], outputs, params }: Call<MatmulParams>): void {
  const factors = { left: factorOf(a), right: factorOf(transposeView(b)), depth: a.shape[a.shape.length - 1] };
  multiplyInto(gpu, factors, outputs, params.epilogue, extras);
}
