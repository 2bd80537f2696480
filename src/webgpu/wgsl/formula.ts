// Formulas in WGSL.
import type { DType } from "../../core/dtype.js";
import { broadcastView, type View } from "../../core/view.js";
import type { Line } from "../../formulas/formula.js";
import type { FunctionName } from "../../formulas/functions.js";
import type { Mapping } from "../../formulas/mapping.js";
import { callOf } from "./functions.js";
import type { Shader } from "./shader.js";
import { bitsOf, converted, LANES, narrowed, reinterpreted, typeOf } from "./types.js";

const OF_BOOLS = ["and", "or", "xor", "not", "where"];

function numberOf(word: string, dtype: DType): string {
  return typeOf(dtype) === "f32" ? `bitcast<f32>(${word})` : dtype === "bool" ? `(${word} != 0)` : word;
}

const wordOf = (value: number, dtype: DType): number =>
  typeOf(dtype) === "f32" ? bitsOf(value) : dtype === "bool" ? Number(value !== 0) : value | 0;

function sourceOf(shader: Shader, { formula, scalars }: Mapping, { op, dtype, args, value }: Line): string {
  if (op === "input") return `input${value}`;
  if (op === "scalar") return narrowed(numberOf(shader.int(wordOf(scalars[value], dtype)), dtype), dtype);
  // A constant that overflows, or that leads to NaN, would not compile.
  if (op === "constant") return narrowed(numberOf(`(i32(${wordOf(value, dtype)}) | words[0].x)`, dtype), dtype);
  const names = args.map((arg) => `line${arg}`);
  const given = formula.lines[args[0]].dtype;
  if (op === "cast") return converted(names[0], given, dtype);
  if (op === "bitcast") return reinterpreted(names[0], given, dtype);
  if (given !== "bool" || OF_BOOLS.includes(op)) return narrowed(callOf(op, typeOf(given), names), dtype);
  const numbers = names.map((name) => `i32(${name})`);
  return `bool(${callOf(op as FunctionName, "i32", numbers)})`;
}

/**
 * Statements that compute a formula, and the value of each output. `fetch` gives an input: one element, or with
 * `inFours` a vector of them. A shader can hold only one formula.
 */
export function emitFormula(
  shader: Shader,
  mapping: Mapping,
  fetch: (index: number) => string,
  inFours = false,
): [statements: string, outputs: string[]] {
  const { lines, results } = mapping.formula;
  const inputs = lines.filter(({ op }) => op === "input");
  shader.declare(`struct Results { ${results.map(({ dtype }, i) => `output${i}: ${typeOf(dtype)}`)} }`);
  const compute = shader.define(
    "formula",
    `(${inputs.map(({ value, dtype }) => `input${value}: ${typeOf(dtype)}`)}) -> Results {
      ${lines.map((line, i) => `let line${i} = ${sourceOf(shader, mapping, line)};`).join("\n")}
      return Results(${results.map((result) => `line${result.lines[0]}`)});
    }`,
  );
  const lanes = inFours ? LANES.map((lane) => `.${lane}`) : [""];
  const statements = [
    ...inputs.map(({ value }) => `let input${value} = ${fetch(value)};`),
    ...lanes.map((lane, k) => `let results${k} = ${compute}(${inputs.map(({ value }) => `input${value}${lane}`)});`),
  ];
  const outputs = results.map((_, i) => `${inFours ? "vec4" : ""}(${lanes.map((_, k) => `results${k}.output${i}`)})`);
  return [statements.join("\n"), outputs];
}

/** Statements that write a formula's outputs at an index. An input is a view that broadcasts to them, or a value. */
export function writeFormula(
  shader: Shader,
  mapping: Mapping,
  inputs: readonly (View | string)[],
  outputs: readonly View[],
  indices: readonly string[],
  inFours = false,
): string {
  const fetch = (index: number): string => {
    const input = inputs[index];
    if (typeof input === "string") return input;
    return shader[inFours ? "four" : "at"](broadcastView(input, outputs[0].shape), indices);
  };
  const [statements, results] = emitFormula(shader, mapping, fetch, inFours);
  const stores = results.map((result, i) => shader[inFours ? "setFour" : "set"](outputs[i], indices, result));
  return [statements, ...stores].join("\n");
}
