// Picking and scattering by indices.
import { sizeOf } from "../../core/shape.js";
import type { Call } from "../../dispatch/primitive.js";
import type { IndexRange } from "../../kernels/plain/indexing.js";
import type { Gpu } from "../gpu.js";
import { Shader } from "../shader.js";
import { copy } from "./map.js";

/** A bad index becomes 0, so that nothing reads outside a buffer, and leaves a complaint for the next read. */
export function checkIndices(gpu: Gpu, { inputs: [x], outputs: [y], params }: Call<IndexRange>): void {
  const shader = new Shader();
  const [indices, unravelling] = shader.unravel("id", x.shape, "i");
  const length = shader.int(params.length);
  const body = `${unravelling}
  let given = ${shader.at(x, indices)};
  let index = i32(given) + select(0, ${length}, ${params.wraps} && given < 0);
  let isFine = index >= 0 && index < ${length} && f32_equal(f32(i32(given)), f32(given));
  if (!isFine && atomicExchange(${shader.atomic(gpu.complaint, "0")}, ${shader.int(gpu.codeOf(params))}) == 0) {
    atomicStore(${shader.atomic(gpu.complaint, "1")}, bitcast<i32>(f32(given)));
  }
  ${shader.set(y, indices, "select(0, index, isFine)")}`;
  gpu.forEach(shader, sizeOf(x.shape), body);
}

/** The kernel of `gather`. */
export function gather(gpu: Gpu, { inputs: [x, picks], outputs: [y], params: { axis } }: Call<{ axis: number }>): void {
  const shader = new Shader();
  const [indices, unravelling] = shader.unravel("id", y.shape, "i");
  gpu.forEach(
    shader,
    sizeOf(y.shape),
    `${unravelling} ${shader.set(y, indices, shader.at(x, indices.with(axis, shader.at(picks, indices))))}`,
  );
}

/** The kernel of `scatter`. WGSL has no atomic sum of floats, so a thread tries until no other has come between. */
export function scatter(
  gpu: Gpu,
  { inputs: [x, picks, values], outputs: [y], params: { axis, kind } }: Call<{ axis: number; kind: "sum" | "max" }>,
): void {
  copy(gpu, x, y);
  const shader = new Shader();
  const [indices, unravelling] = shader.unravel("id", values.shape, "i");
  const word = shader.atomic(y, shader.place(y, indices.with(axis, shader.at(picks, indices))));
  const update =
    y.dtype === "int32"
      ? `${kind === "max" ? "atomicMax" : "atomicAdd"}(word, value);`
      : "loop { let old = atomicLoad(word); if (atomicCompareExchangeWeak(word, old, bitcast<i32>(bitcast<f32>(old) + value)).exchanged) { break; } }";
  gpu.forEach(
    shader,
    sizeOf(values.shape),
    `${unravelling} let word = ${word}; let value = ${shader.at(values, indices)}; ${update}`,
  );
}
