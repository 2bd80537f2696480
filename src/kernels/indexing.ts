import { DTYPES } from "../core/dtype.js";
import { partView, type View } from "../core/view.js";
import { onHost } from "../engines/launch.js";
import { gatherPlainly, scatterPlainly } from "./plain/indexing.js";

/**
 * `takeAlongAxis`. The int32 `indices` are in range and have the row-major output's shape, and so has `x` but along
 * `axis`. Both are often broadcast: indices with a last step of 0 pick whole rows.
 */
export function gatherKernel(axis: number, x: View, indices: View, output: View): void {
  onHost([x, indices], [output], () => {
    for (let part = 0; part < DTYPES[x.dtype].width; part++)
      gatherPlainly(axis, partView(x, part), indices, partView(output, part));
  });
}

/**
 * The reverse of `gatherKernel`: the output is `x` with `values` added at `indices`, which share their shape. The
 * kind "max" keeps the largest instead, and is for int32 only.
 */
export function scatterKernel(
  kind: "sum" | "max",
  axis: number,
  x: View,
  indices: View,
  values: View,
  output: View,
): void {
  onHost([x, indices, values], [output], () => {
    for (let part = 0; part < DTYPES[x.dtype].width; part++) {
      scatterPlainly(kind, axis, partView(x, part), indices, partView(values, part), partView(output, part));
    }
  });
}
