// Picking, replacing and scattering by indices.
import { range, sizeOf } from "../../core/shape.js";
import { sliceView } from "../../core/slicing.js";
import { relayout, reshapeView, type View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import { otherAxesOf, type Selection } from "../../kernels/selection.js";
import type { Kernels } from "../../primitives/catalog.js";
import type { Recorder } from "../recorder.js";
import { callOf } from "../wgsl/functions.js";
import type { Shader } from "../wgsl/shader.js";
import { accumulatorOf, converted, typeOf } from "../wgsl/types.js";
import { copy, fill } from "./map.js";
import { reduce } from "./reduce.js";

/** A scatter of more values than this along its axis is summed in parts, if those take at most so many elements. */
const [PART_VALUES, MOST_PARTIALS] = [1024, 2 ** 22];

/** A bad index becomes 0, so that nothing reads outside a buffer, and leaves a note for the next read. */
export function checkIndices(
  gpu: Recorder,
  { inputs: [x], outputs: [y], params }: Call<Kernels["checkIndices"]>,
): void {
  const { note } = gpu.faults;
  gpu.forEach(x.shape, (shader, indices) => {
    const length = shader.int(params.length);
    return `let given = ${shader.at(x, indices)};
      let index = i32(given) + select(0, ${length}, ${params.wraps} && i32(given) < 0);
      let isFine = index >= 0 && index < ${length} && f32_equal(f32(i32(given)), f32(given));
      if (!isFine && atomicAdd(${shader.atomic(note, "2")}, 1) == 0) {
        atomicStore(${shader.atomic(note, "0")}, ${shader.int(gpu.faults.codeOf(params))});
        atomicStore(${shader.atomic(note, "1")}, bitcast<i32>(f32(given)));
      }
      ${shader.set(y, indices, "select(0, index, isFine)")}`;
  });
}

/** The kernel of `gather`. */
export function gather(gpu: Recorder, { inputs: [x, picks], outputs: [y], params }: Call<Kernels["gather"]>): void {
  gpu.forEach(y.shape, (shader, indices) =>
    shader.set(y, indices, shader.at(x, indices.with(params.axis, shader.at(picks, indices)))),
  );
}

/** The index in the selected view of the entry that has this index in the list. */
function selected(shader: Shader, selection: Selection, picks: readonly View[], indices: readonly string[]): string[] {
  const { shape, axes, place } = selection;
  const [others, rest] = [otherAxesOf(selection), indices.toSpliced(place, 1)];
  return range(shape.length).map((axis) =>
    axes.includes(axis) ? shader.at(picks[axes.indexOf(axis)], [indices[place]]) : rest[others.indexOf(axis)],
  );
}

/** Only axes of length 1 come and go, which never needs a copy. */
const viewOf = (x: View, { stretches, shape }: Selection): View => reshapeView(sliceView(x, stretches), shape) as View;

/** Picks that take one binding, however many they are. */
function together(gpu: Recorder, picks: readonly View[]): readonly View[] {
  if (picks.length <= 2) return picks;
  const [length] = picks[0].shape;
  const all = gpu.temporary("int32", [picks.length, length]);
  return picks.map((own, i) => {
    const row = relayout(all, [length], [1], i * length);
    copy(gpu, own, row);
    return row;
  });
}

/** The kernel of `pick`. */
export function pick(gpu: Recorder, { inputs: [x, ...given], outputs: [y], params }: Call<Selection>): void {
  const picks = together(gpu, given);
  gpu.forEach(y.shape, (shader, indices) =>
    shader.set(y, indices, shader.at(viewOf(x, params), selected(shader, params, picks, indices))),
  );
}

/** The kernel of `replace`. Of two values for one place, the later stays: so each place first learns its last one. */
export function replace(
  gpu: Recorder,
  { inputs: [x, values, ...given], outputs: [y], params: { selection, isInPlace } }: Call<Kernels["replace"]>,
): void {
  if (!isInPlace) copy(gpu, x, y);
  if (sizeOf(values.shape) === 0) return;
  const target = viewOf(y, selection);
  if (given.length === 0) {
    copy(gpu, reshapeView(values, target.shape) as View, target);
    return;
  }
  const { shape, axes, place } = selection;
  const picks = together(gpu, given);
  const [count] = picks[0].shape;
  const lengths = axes.map((axis) => shape[axis]);
  const latest = count > 1 ? gpu.temporary("int32", lengths) : null;
  const picked = (shader: Shader, index: string): string[] => picks.map((own) => shader.at(own, [index]));
  if (latest) {
    fill(gpu, latest, 0);
    gpu.forEach([count], (shader, [index]) => {
      return `atomicMax(${shader.atomic(latest, shader.place(latest, picked(shader, index)))}, ${index});`;
    });
  }
  gpu.forEach(values.shape, (shader, indices) => {
    const isLast = latest ? `${shader.at(latest, picked(shader, indices[place]))} == ${indices[place]}` : "true";
    const put = shader.set(target, selected(shader, selection, picks, indices), shader.at(values, indices));
    return `if (${isLast}) { ${put} }`;
  });
}

/**
 * The kernel of `scatter`. WGSL has no atomic sum of floats, and retrying an exchange takes time that grows with the
 * square of the repeats. So each value is linked into a list for its target, whose thread then walks the list.
 */
export function scatter(
  gpu: Recorder,
  { inputs: [x, picks, values], outputs: [y], params: { axis, kind } }: Call<Kernels["scatter"]>,
): void {
  const count = values.shape[axis];
  if (sizeOf(values.shape) === 0 || sizeOf(y.shape) === 0) {
    copy(gpu, x, y);
    return;
  }
  const parts = Math.max(Math.floor(Math.min(count / PART_VALUES, MOST_PARTIALS / sizeOf(y.shape))), 1);
  // Along an axis where the picks repeat, as for the rows of an embedding, all targets share a list.
  const isShared = (i: number): boolean => i !== axis && picks.steps[i] === 0;
  const listShape = (shape: readonly number[]): number[] => shape.map((length, i) => (isShared(i) ? 1 : length));
  const [heads, links] = [[parts, ...listShape(y.shape)], listShape(values.shape)].map((shape) =>
    gpu.temporary("int32", shape),
  );
  fill(gpu, heads, -1);
  gpu.forEach(links.shape, (shader, indices) => {
    const list = [`${indices[axis]} % ${shader.int(parts)}`, ...indices.with(axis, shader.at(picks, indices))];
    const head = shader.atomic(heads, shader.place(heads, list));
    return shader.set(links, indices, `atomicExchange(${head}, ${indices[axis]})`);
  });

  const dtype = accumulatorOf(y.dtype);
  const target = parts > 1 ? gpu.temporary(dtype, [parts, ...y.shape]) : y;
  gpu.forEach([parts, ...y.shape], (shader, [part, ...indices]) => {
    const list = indices.map((index, i) => (isShared(i) ? "0" : index));
    const term = converted(shader.at(values, indices.with(axis, "next")), values.dtype, dtype);
    const following = shader.at(links, list.with(axis, "next"));
    return `var total = ${converted(shader.at(x, indices), x.dtype, dtype)};
      ${kind === "sum" ? `if (${part} > 0) { total = 0; }` : ""}
      for (var next = ${shader.at(heads, [part, ...list])}; next >= 0; next = ${following}) {
        total = ${callOf(kind === "sum" ? "add" : "maximum", typeOf(dtype), ["total", term])};
      }
      ${shader.set(target, parts > 1 ? [part, ...indices] : indices, converted("total", dtype, target.dtype))}`;
  });
  if (parts > 1) reduce(gpu, { kind, axes: [0] }, [target], y);
}
