// Writes one compute shader, with its arguments. Sizes, steps and offsets are arguments, so that one pipeline serves
// every call with the same dtypes, ranks and alignment.
import { type DType, isHalf } from "../../core/dtype.js";
import { range, type Shape, sizeOf } from "../../core/shape.js";
import type { Storage } from "../../core/storage.js";
import type { View } from "../../core/view.js";
import type { Abilities } from "../abilities.js";
import { type Access, Binding } from "./binding.js";
import { preludeFor } from "./functions.js";
import { bitsOf, typeOf } from "./types.js";

/** Below this, a quotient that is found in float32 is off by at most 1. */
const MOST_FLOAT_QUOTIENT = 2 ** 21;

/** A finished shader. */
export interface Source {
  readonly code: string;
  readonly words: readonly number[];
  /** What each buffer holds. */
  readonly storages: readonly Storage[];
  readonly isWritten: readonly boolean[];
}

/** Whether the elements along an axis of a view, by default the last, fall into whole vectors. */
export function isAligned({ shape, steps, offset }: View, axis = shape.length - 1): boolean {
  const areOthersAligned = steps.every((step, i) => i === axis || shape[i] === 1 || step % 4 === 0);
  return steps[axis] === 1 && shape[axis] % 4 === 0 && offset % 4 === 0 && areOthersAligned;
}

const typeFor = (scalar: string, access: Access): string => (access.endsWith("4") ? `vec4<${scalar}>` : scalar);

function fromWord(word: string, dtype: DType, access: Access): string {
  if (isHalf(dtype)) return word;
  return dtype === "bool"
    ? `${typeFor("bool", access)}(${word})`
    : `bitcast<${typeFor(typeOf(dtype), access)}>(${word})`;
}

function toWord(value: string, dtype: DType, access: Access): string {
  if (isHalf(dtype)) return value;
  const [word, typed] = [typeFor("i32", access), `${typeFor(typeOf(dtype), access)}(${value})`];
  return dtype === "bool" ? `${word}(${value})` : `bitcast<${word}>(${typed})`;
}

/** A shader that is being written. Its methods return pieces of WGSL. No load or store may be outside its view. */
export class Shader {
  /** The first is 0, which hides a constant from the compiler. */
  private readonly words: number[] = [0];
  private readonly bindings = new Map<Storage, Binding>();
  private readonly declarations = new Set<string>();

  constructor(
    readonly abilities: Abilities,
    readonly threads: number,
  ) {}

  /** An i32 argument. */
  int(value: number): string {
    const index = this.words.push(value) - 1;
    return `words[${index >> 2}].${"xyzw"[index & 3]}`;
  }

  /** An f32 argument. */
  float(value: number): string {
    return `bitcast<f32>(${this.int(bitsOf(value))})`;
  }

  /** Adds a declaration, unless it has been made. */
  declare(text: string): void {
    this.declarations.add(text);
  }

  /** Declares a function from its parameters on, and gives its name. */
  define(stem: string, text: string): string {
    const name = `${stem}${this.declarations.size}`;
    this.declare(`fn ${name}${text}`);
    return name;
  }

  /** Where the element of a view is that has these indices along its first axes. */
  place({ offset, steps }: Pick<View, "offset" | "steps">, indices: readonly string[]): string {
    return [this.int(offset), ...indices.map((index, axis) => `(${index}) * ${this.int(steps[axis])}`)].join(" + ");
  }

  /** The indices that a row-major position in a shape has, as variables, and the statements that compute them. */
  unravel(position: string, shape: Shape, name: string): [indices: string[], statements: string] {
    const names = range(shape.length).map((axis) => `${name}${axis}`);
    const left = `${name}Left`;
    const steps = names.map((own, axis) => {
      if (axis === 0) return `let ${own} = ${left};`;
      const quotient = this.divide(left, Math.max(shape[axis], 1), sizeOf(shape.slice(0, axis)));
      return `var ${own} = ${left}; ${left} = ${quotient}; ${own} -= ${left} * ${this.int(shape[axis])};`;
    });
    return [names, [`var ${left} = ${position};`, ...steps.reverse()].join(" ")];
  }

  /** The element at a place in a view's storage. */
  load(view: View, place: string): string {
    return this.read("load", view, place);
  }

  /** A statement that writes one. */
  store(view: View, place: string, value: string): string {
    return this.write("store", view, place, value);
  }

  /** The element at these indices. */
  at(view: View, indices: readonly string[]): string {
    return this.load(view, this.place(view, indices));
  }

  /** A statement that writes the element at these indices. */
  set(view: View, indices: readonly string[], value: string): string {
    return this.store(view, this.place(view, indices), value);
  }

  /** Four elements along an axis, from an index that is a multiple of four. Beyond its end, the last one repeats. */
  four(view: View, indices: readonly string[], axis = indices.length - 1): string {
    if (view.steps[axis] === 0) return `vec4(${this.at(view, indices)})`;
    if (isAligned(view, axis)) return this.read("load4", view, this.place(view, indices));
    return this.read("gather4", view, this.run(view, indices, axis));
  }

  /** A statement that writes four elements along the last axis, or those that it has left. */
  setFour(view: View, indices: readonly string[], value: string): string {
    if (isAligned(view)) return this.write("store4", view, this.place(view, indices), value);
    return this.write("scatter4", view, this.run(view, indices, indices.length - 1), value);
  }

  /** A pointer to a word for atomic operations. The storage must be used in no other way. */
  atomic({ storage }: View, place: string): string {
    return `&${this.bind(storage).use("atomic")}[${place}]`;
  }

  /** The whole shader. `body` sees `group`, which counts workgroups, and all code sees `thread`. */
  finish(body: string): Source {
    const bindings = [...this.bindings.values()];
    const text = `${[...bindings.map((binding) => binding.declarations()), ...this.declarations].join("\n")}
@group(0) @binding(0) var<uniform> words: array<vec4i, ${Math.ceil(this.words.length / 4)}>;
var<private> thread: i32;
@compute @workgroup_size(${this.threads})
fn main(@builtin(workgroup_id) cell: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) local: u32) {
  let group = i32(cell.y * grid.x + cell.x);
  thread = i32(local);
  ${body}
}`;
    const extensions = [
      bindings.some(({ usesF16 }) => usesF16) ? "enable f16;" : "",
      text.includes("subgroup") ? "enable subgroups;" : "",
    ];
    return {
      code: [...extensions, preludeFor(text), text].join("\n"),
      words: this.words,
      storages: [...this.bindings.keys()],
      isWritten: bindings.map(({ isWritten }) => isWritten),
    };
  }

  /** A GPU has no instruction that divides integers, so a quotient that is known to be small is found in floats. */
  private divide(dividend: string, divisor: number, bound: number): string {
    if (bound >= MOST_FLOAT_QUOTIENT) return `${dividend} / ${this.int(divisor)}`;
    this.declare(`fn divide(a: i32, b: i32, reciprocal: f32) -> i32 {
      let guess = i32(f32(a) * reciprocal);
      let rest = a - guess * b;
      return guess + i32(rest >= b) - i32(rest < 0);
    }`);
    return `divide(${dividend}, ${this.int(divisor)}, ${this.float(1 / divisor)})`;
  }

  /** The place of an element, the step to the next along an axis, and how many are left. */
  private run(view: View, indices: readonly string[], axis: number): string {
    const left = `${this.int(view.shape[axis])} - (${indices[axis]})`;
    return `${this.place(view, indices)}, ${this.int(view.steps[axis])}, ${left}`;
  }

  private read(access: Access, { storage, dtype }: View, where: string): string {
    return fromWord(`${this.bind(storage).use(access)}(${where})`, dtype, access);
  }

  private write(access: Access, { storage, dtype }: View, where: string, value: string): string {
    return `${this.bind(storage).use(access)}(${where}, ${toWord(value, dtype, access)});`;
  }

  private bind(storage: Storage): Binding {
    const binding = this.bindings.get(storage) ?? new Binding(this.bindings.size, storage.dtype, this.abilities.hasF16);
    this.bindings.set(storage, binding);
    return binding;
  }
}
