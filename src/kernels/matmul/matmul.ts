import type { View } from "../../core/view.js";
import { onHost, temporary } from "../../engines/launch.js";
import { type Mapping, mapKernel } from "../map.js";
import { matmulPlainly } from "../plain/matmul.js";

/** A formula applied to a product while that is still in cache. Its input 0 is the product, and these follow. */
export interface Epilogue extends Mapping {
  /** They broadcast to the product's shape. One may be the very same view as an output. */
  readonly inputs: readonly View[];
}

/**
 * Multiplies `a` [..., m, k] by `b` [..., k, n], whose batch axes are equal in length and may have steps of 0. The
 * dtype is float32, float64, int32 or int64, and any view may be strided. There is one output of shape [..., m, n]
 * or, with an epilogue, one for each of its results.
 */
export function matmulKernel(a: View, b: View, outputs: readonly View[], epilogue?: Epilogue): void {
  const product = epilogue ? temporary(a.dtype, outputs[0].shape) : outputs[0];
  onHost([a, b], [product], () => matmulPlainly(a, b, product));
  if (epilogue) mapKernel(epilogue, [product, ...epilogue.inputs], outputs);
}
