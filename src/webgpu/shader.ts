// Writes one compute shader, with its arguments. Sizes, steps and offsets are arguments, so that one pipeline serves
// every call with the same dtypes and ranks.
import type { DType } from "../core/dtype.js";
import { range } from "../core/shape.js";
import type { Storage } from "../core/storage.js";
import type { View } from "../core/view.js";
import { preludeFor } from "./functions.js";

/** The threads of a workgroup, in kernels whose threads work alone. */
export const GROUP_THREADS = 64;

/** The WGSL type that a dtype is computed in. */
export const typeOf = (dtype: DType): "f32" | "i32" | "bool" =>
  dtype === "bool" ? dtype : dtype.includes("int") ? "i32" : "f32";

const bits = new DataView(new ArrayBuffer(4));

/** The bits of a float32. */
export function bitsOf(value: number): number {
  bits.setFloat32(0, value);
  return bits.getInt32(0);
}

/** A shader that is being written. Its methods return pieces of WGSL. */
export class Shader {
  /** The first is 0, which hides a constant from the compiler. */
  readonly words: number[] = [0];
  readonly bindings = new Map<Storage, "read" | "write" | "atomic">();

  /** An i32 argument. */
  int(value: number): string {
    const index = this.words.push(value) - 1;
    return `words[${index >> 2}].${"xyzw"[index & 3]}`;
  }

  /** An f32 argument. */
  float(value: number): string {
    return `bitcast<f32>(${this.int(bitsOf(value))})`;
  }

  /** Where the element of a view is that has these indices along its first axes. */
  place({ offset, steps }: Pick<View, "offset" | "steps">, indices: readonly string[]): string {
    return [this.int(offset), ...indices.map((index, axis) => `${index} * ${this.int(steps[axis])}`)].join(" + ");
  }

  /** The indices that a row-major position in a shape has, as variables, and the statements that compute them. */
  unravel(position: string, shape: readonly number[], name: string): [indices: string[], statements: string] {
    const names = range(shape.length).map((axis) => `${name}${axis}`);
    const steps = names.map((own, axis) => {
      const length = this.int(Math.max(shape[axis], 1));
      return axis === 0
        ? `let ${own} = ${name}Left;`
        : `let ${own} = ${name}Left % ${length}; ${name}Left /= ${length};`;
    });
    return [names, [`var ${name}Left = ${position};`, ...steps.reverse()].join(" ")];
  }

  /** The element at a place in a view's storage. */
  load({ storage, dtype }: View, place: string): string {
    const word = `${this.bind(storage, "read")}[${place}]`;
    return dtype === "bool" ? `(${word} != 0)` : `bitcast<${typeOf(dtype)}>(${word})`;
  }

  /** A statement that writes one. */
  store({ storage, dtype }: View, place: string, value: string): string {
    return `${this.bind(storage, "write")}[${place}] = ${dtype === "bool" ? "i32" : "bitcast<i32>"}(${value});`;
  }

  /** The element at these indices. */
  at(view: View, indices: readonly string[]): string {
    return this.load(view, this.place(view, indices));
  }

  /** A statement that writes the element at these indices. */
  set(view: View, indices: readonly string[], value: string): string {
    return this.store(view, this.place(view, indices), value);
  }

  /** A pointer to a word for atomic operations. The storage must be used in no other way. */
  atomic({ storage }: View, place: string): string {
    return `&${this.bind(storage, "atomic")}[${place}]`;
  }

  /** The whole shader. `body` sees `group`, which counts workgroups, and `thread`, which counts within one. */
  source(threads: number, declarations: string, body: string): string {
    const buffers = [...this.bindings.values()].map(
      (use, i) =>
        `@group(0) @binding(${i + 1}) var<storage, ${use === "read" ? use : "read_write"}> buffer${i}: array<${use === "atomic" ? "atomic<i32>" : "i32"}>;`,
    );
    return `@group(0) @binding(0) var<uniform> words: array<vec4<i32>, ${Math.ceil(this.words.length / 4)}>;
${buffers.join("\n")}
${preludeFor(declarations + body)}
${declarations}
@compute @workgroup_size(${threads})
fn main(@builtin(workgroup_id) cell: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
  ${buffers.map((_, i) => `_ = &buffer${i};`).join(" ")}
  let group = i32(cell.y * grid.x + cell.x);
  let thread = i32(lane);
  ${body}
}`;
  }

  private bind(storage: Storage, use: "read" | "write" | "atomic"): string {
    if (use !== "read" || !this.bindings.has(storage)) this.bindings.set(storage, use);
    return `buffer${[...this.bindings.keys()].indexOf(storage)}`;
  }
}
