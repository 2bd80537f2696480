// Counting, random numbers, running sums and sorting. The last two double their reach in each pass.
import { sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import { THREEFRY_PARITY, THREEFRY_ROTATIONS } from "../../kernels/plain/random.js";
import type { Kernels } from "../../primitives/catalog.js";
import type { Recorder } from "../recorder.js";
import type { Shader } from "../wgsl/shader.js";
import { accumulatorOf, typeOf } from "../wgsl/types.js";
import { copy } from "./map.js";

/** The kernel of `iota`. */
export function iota(gpu: Recorder, { outputs: [y] }: Call): void {
  gpu.forEach(y.shape, (shader, indices) => shader.set(y, indices, indices[0]));
}

/** The same numbers as on the CPU. */
export function random(gpu: Recorder, { inputs: [key], outputs: [y] }: Call): void {
  const write = (
    shader: Shader,
    [id]: string[],
  ): string => `let low = u32(${shader.at(key, ["0"])}); let high = u32(${shader.at(key, ["1"])});
  var keys = array(low, high, low ^ high ^ ${THREEFRY_PARITY}u);
  var rotations = array(${THREEFRY_ROTATIONS.map((by) => `${by}u`)});
  var state = vec2(u32(${id} >> 1) + low, high);
  for (var done = 0u; done < 20; done++) {
    let by = rotations[done % 8];
    state.x += state.y;
    state.y = ((state.y << by) | (state.y >> (32 - by))) ^ state.x;
    let injection = done / 4 + 1;
    if (done % 4 == 3) { state += vec2(keys[injection % 3], keys[(injection + 1) % 3] + injection); }
  }
  let word = state[${id} & 1];
  ${shader.store(y, `${shader.int(y.offset)} + ${id}`, y.dtype === "int32" ? "word" : "f32(word >> 8) / 16777216")}`;
  gpu.forEach([sizeOf(y.shape)], write);
}

/** Runs passes with reaches 1, 2, 4 and so on, to and fro between `y` and a twin, such that the last writes `y`. */
function byDoubling(
  gpu: Recorder,
  y: View,
  axis: number,
  start: (first: View) => void,
  pass: (shader: Shader, indices: string[], from: View, to: View, reach: string) => string,
): void {
  const passes = Math.ceil(Math.log2(Math.max(y.shape[axis], 1)));
  const twin = gpu.temporary(y.dtype, y.shape);
  const sides = passes % 2 === 0 ? [y, twin] : [twin, y];
  start(sides[0]);
  for (let done = 0; done < passes; done++, sides.reverse()) {
    gpu.forEach(y.shape, (shader, indices) => pass(shader, indices, sides[0], sides[1], shader.int(2 ** done)));
  }
}

/** The kernel of `cumsum`. */
export function cumsum(gpu: Recorder, { inputs: [x], outputs: [y], params }: Call<Kernels["cumsum"]>): void {
  const { axis, backward } = params;
  const sums = y.dtype === accumulatorOf(y.dtype) ? y : gpu.temporary(accumulatorOf(y.dtype), y.shape);
  byDoubling(
    gpu,
    sums,
    axis,
    (first) => copy(gpu, x, first),
    (shader, indices, from, to, reach) =>
      `let other = ${indices[axis]} ${backward ? "+" : "-"} ${reach};
  var sum = ${shader.at(from, indices)};
  if (other >= 0 && other < ${shader.int(y.shape[axis])}) { sum += ${shader.at(from, indices.with(axis, "other"))}; }
  ${shader.set(to, indices, "sum")}`,
  );
  if (sums !== y) copy(gpu, sums, y);
}

/** A merge sort in which each entry finds its own place, by bisecting the run that its own is merged with. */
export function argsort(
  gpu: Recorder,
  { inputs: [x], outputs: [y], params: { axis, descending } }: Call<Kernels["argsort"]>,
): void {
  const count = (first: View): void =>
    gpu.forEach(y.shape, (shader, indices) => shader.set(first, indices, indices[axis]));
  const exceeds = (a: string, b: string): string =>
    typeOf(x.dtype) === "f32" ? `(f32_less(${b}, ${a}) || (is_nan(${a}) && !is_nan(${b})))` : `(i32(${a}) > i32(${b}))`;
  const follows = (a: string, b: string): string => (descending ? exceeds(b, a) : exceeds(a, b));
  byDoubling(gpu, y, axis, count, (shader, indices, from, to, reach) => {
    const place = indices[axis];
    const valueAt = (index: string): string => shader.at(x, indices.with(axis, index));
    return `let index = ${shader.at(from, indices)}; let value = ${valueAt("index")};
  let run = ${place} / ${reach};
  let start = (run ^ 1) * ${reach};
  var low = start; var high = min(start + ${reach}, ${shader.int(y.shape[axis])});
  while (low < high) {
    let middle = low + (high - low) / 2;
    let other = ${valueAt(shader.at(from, indices.with(axis, "middle")))};
    if (select(${follows("value", "other")}, !${follows("other", "value")}, (run & 1) == 1)) { low = middle + 1; } else { high = middle; }
  }
  ${shader.set(to, indices.with(axis, `(${place} - (run & 1) * ${reach} + low - start)`), "index")}`;
  });
}
