// Formulas on a GPU, and the primitives that are only copies.
import type { DType } from "../../core/dtype.js";
import { rowMajorSteps, sizeOf } from "../../core/shape.js";
import { type Partition, partViews, sliceView } from "../../core/slicing.js";
import { broadcastSteps, coalesce, relayout, type View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import type { Line } from "../../formulas/formula.js";
import type { FunctionName } from "../../formulas/functions.js";
import { copying, fillingWith, type Mapping } from "../../formulas/mapping.js";
import type { Mosaic } from "../../primitives/mosaic.js";
import type { Embedding } from "../../primitives/slices.js";
import { callOf } from "../functions.js";
import type { Gpu } from "../gpu.js";
import { bitsOf, Shader, typeOf } from "../shader.js";

/** Converts as `astype` does. */
export function converted(value: string, from: DType, to: DType): string {
  if (typeOf(from) === typeOf(to)) return value;
  return to === "bool" ? callOf("notEqual", typeOf(from), [value]) : `${typeOf(to)}(${value})`;
}

function numberOf(word: string, dtype: DType): string {
  return typeOf(dtype) === "f32" ? `bitcast<f32>(${word})` : dtype === "bool" ? `(${word} != 0)` : word;
}

const wordOf = (value: number, dtype: DType): number =>
  typeOf(dtype) === "f32" ? bitsOf(value) : dtype === "bool" ? Number(value !== 0) : value | 0;

/** Statements that compute a formula, and the variable of each output. `fetch` gives an input's element. */
export function emitFormula(
  shader: Shader,
  { formula, scalars }: Mapping,
  fetch: (index: number) => string,
): [statements: string, outputs: string[]] {
  const { lines } = formula;
  const sourceOf = ({ op, dtype, args, value }: Line): string => {
    if (op === "input") return fetch(value);
    if (op === "scalar") return numberOf(shader.int(wordOf(scalars[value], dtype)), dtype);
    // A constant that overflows, or that leads to NaN, would not compile.
    if (op === "constant") return numberOf(`(i32(${wordOf(value, dtype)}) | words[0].x)`, dtype);
    const names = args.map((arg) => `line${arg}`);
    const given = lines[args[0]].dtype;
    if (op === "cast") return converted(names[0], given, dtype);
    if (op === "bitcast") return `bitcast<${typeOf(dtype)}>(${names[0]})`;
    if (given !== "bool" || ["and", "or", "xor", "not", "where"].includes(op)) return callOf(op, typeOf(given), names);
    return `bool(${callOf(
      op as FunctionName,
      "i32",
      names.map((name) => `i32(${name})`),
    )})`;
  };
  return [
    lines.map((line, i) => `let line${i} = ${sourceOf(line)};`).join("\n  "),
    formula.results.map((result) => `line${result.lines[0]}`),
  ];
}

/** The storage buffers that every device lets a shader bind. */
const MOST_BINDINGS = 8;

/** For a formula with too many operands to bind: they all pass through one buffer. */
function mapThroughOneBuffer(gpu: Gpu, mapping: Mapping, inputs: readonly View[], outputs: readonly View[]): void {
  const views = [...inputs, ...outputs];
  const starts = [0];
  for (const [i, { shape }] of views.entries()) starts.push(starts[i] + sizeOf(shape));
  gpu.withTemporary("int32", [starts[views.length]], ({ storage }) => {
    const parts = views.map(
      ({ dtype, shape }, i): View => ({ storage, dtype, shape, steps: rowMajorSteps(shape), offset: starts[i] }),
    );
    for (const [i, x] of inputs.entries()) copy(gpu, x, parts[i]);
    map(gpu, mapping, parts.slice(0, inputs.length), parts.slice(inputs.length));
    for (const [i, y] of outputs.entries()) copy(gpu, parts[inputs.length + i], y);
  });
}

/** Computes a formula for each element. The inputs broadcast to the shape that the outputs share. */
export function map(gpu: Gpu, mapping: Mapping, inputs: readonly View[], outputs: readonly View[]): void {
  const { shape } = outputs[0];
  const shader = new Shader();
  const views = [...inputs, ...outputs];
  if (new Set(views.map(({ storage }) => storage)).size > MOST_BINDINGS) {
    mapThroughOneBuffer(gpu, mapping, inputs, outputs);
    return;
  }
  const walk = coalesce(
    shape,
    views.map((view) => broadcastSteps(view, shape)),
  );
  const walked = views.map((view, i) => relayout(view, walk.shape, walk.steps[i]));
  const [indices, unravelling] = shader.unravel("id", walk.shape, "i");
  const [statements, results] = emitFormula(shader, mapping, (i) => shader.at(walked[i], indices));
  const stores = results.map((result, i) => shader.set(walked[inputs.length + i], indices, result));
  gpu.forEach(shader, sizeOf(shape), [unravelling, statements, ...stores].join("\n  "));
}

/** Copies into a view. */
export const copy = (gpu: Gpu, source: View, target: View): void => map(gpu, copying(source.dtype), [source], [target]);

/** The kernel of `embed`. */
export function embed(gpu: Gpu, { inputs: [x], outputs: [y], params }: Call<Embedding>): void {
  map(gpu, fillingWith(params.filler ?? 0, y.dtype), [], [y]);
  copy(gpu, x, sliceView(y, params.stretches));
}

/** The kernel of `join`. */
export function join(gpu: Gpu, { inputs, outputs: [y], params }: Call<Partition>): void {
  for (const [i, part] of partViews(y, params).entries()) copy(gpu, inputs[i], part);
}

/** The kernel of `mosaic`. */
export function mosaic(gpu: Gpu, { inputs, outputs: [y], params }: Call<Mosaic>): void {
  for (const [i, place] of params.places.entries()) copy(gpu, inputs[i], sliceView(y, place));
}
