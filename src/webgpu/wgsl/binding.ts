// A buffer as a shader sees it. A kernel calls functions that load and store one element or four, and the array's type
// follows from which of them it used: vectors where it can, since a driver loads those in one instruction.
import { type DType, isHalf } from "../../core/dtype.js";
import { EACH_LANE, LANES } from "./types.js";

/**
 * `load4` and `store4` take four neighbours from a multiple of four. `gather4` and `scatter4` take four that are a step
 * apart, of which only so many may be left.
 */
export type Access = "load" | "load4" | "gather4" | "store" | "store4" | "scatter4" | "atomic";

/** An array's element type, and the code for each access at `i`. One without `load4` and `store4` goes by elements. */
interface Layout {
  readonly element: string;
  readonly load: string;
  readonly load4?: string;
  readonly store?: string;
  readonly store4?: string;
}

function wordLayout(array: string, inVectors: boolean): Layout {
  if (!inVectors) return { element: "i32", load: `${array}[i]`, store: `${array}[i] = value;` };
  const vector = `${array}[i >> 2]`;
  return { element: "vec4i", load: `${vector}[i & 3]`, load4: vector, store4: `${vector} = value;` };
}

/** Two 16-bit floats share a word. Alone, one is stored by flipping its own bits, which leaves the other's be. */
function packedLayout(array: string, inVectors: boolean, dtype: DType, isStored: boolean): Layout {
  const half = (word: string): string => `${dtype}_pair(${word})[i & 1]`;
  if (inVectors) {
    const vector = `${array}[i >> 2]`;
    const [x, y, z, w] = LANES.map((lane) => `${dtype}_bits(value.${lane})`);
    return {
      element: "vec2u",
      load: half(`${vector}[(i >> 1) & 1]`),
      load4: `vec4(${dtype}_pair(${vector}.x), ${dtype}_pair(${vector}.y))`,
      store4: `${vector} = vec2(${x} | (${y} << 16), ${z} | (${w} << 16));`,
    };
  }
  const word = `${array}[i >> 1]`;
  if (!isStored) return { element: "u32", load: half(word) };
  return {
    element: "atomic<u32>",
    load: half(`atomicLoad(&${word})`),
    store: `let shift = u32(i & 1) * 16;
      atomicXor(&${word}, (atomicLoad(&${word}) ^ (${dtype}_bits(value) << shift)) & (0xffffu << shift));`,
  };
}

function f16Layout(array: string, inVectors: boolean): Layout {
  const rounded = (value: string): string => `bitcast<vec2h>(float16_bits(${value})).x`;
  if (!inVectors) return { element: "f16", load: `f32(${array}[i])`, store: `${array}[i] = ${rounded("value")};` };
  const vector = `${array}[i >> 2]`;
  const store4 = `${vector} = vec4(${LANES.map((lane) => rounded(`value.${lane}`))});`;
  return { element: "vec4h", load: `f32(${vector}[i & 3])`, load4: `vec4f(${vector})`, store4 };
}

/** One buffer of a shader. Its accesses give 16-bit floats as f32, and all else as the i32 with its bits. */
export class Binding {
  private readonly accesses = new Set<Access>();
  readonly usesF16: boolean;

  constructor(
    private readonly index: number,
    private readonly dtype: DType,
    hasF16: boolean,
  ) {
    this.usesF16 = hasF16 && dtype === "float16";
  }

  get isWritten(): boolean {
    return this.has("store", "store4", "atomic");
  }

  /** The name of the function for an access. For atomic operations it is the array, to be used in no other way. */
  use(access: Access): string {
    this.accesses.add(access);
    if (access === "gather4") this.accesses.add("load");
    if (access === "scatter4") this.accesses.add("store");
    return this.nameOf(access);
  }

  /** The buffer, and the functions that were used. */
  declarations(): string {
    const mode = this.isWritten ? "read_write" : "read";
    const variable = `@group(0) @binding(${this.index + 1}) var<storage, ${mode}>`;
    if (this.has("atomic")) return `${variable} ${this.nameOf("atomic")}: array<atomic<i32>>;`;
    const array = `buffer${this.index}`;
    const layout = this.layoutOf(array);
    const type = isHalf(this.dtype) ? "f32" : "i32";
    const [load, store] = [this.nameOf("load"), this.nameOf("store")];
    const gathering = (place: string): string =>
      `var value: vec4<${type}>; ${EACH_LANE} { value[k] = ${load}(${place}); } return value;`;
    const functions: Partial<Record<Access, string>> = {
      load4: `(i: i32) -> vec4<${type}> { ${layout.load4 ? `return ${layout.load4};` : gathering("i + k")} }`,
      gather4: `(i: i32, step: i32, left: i32) -> vec4<${type}> { ${gathering("i + step * min(k, left - 1)")} }`,
      store: `(i: i32, value: ${type}) { ${layout.store} }`,
      store4: `(i: i32, value: vec4<${type}>) { ${layout.store4 ?? `${EACH_LANE} { ${store}(i + k, value[k]); }`} }`,
      scatter4: `(i: i32, step: i32, left: i32, value: vec4<${type}>) {
        ${EACH_LANE} { if (k < left) { ${store}(i + step * k, value[k]); } }
      }`,
    };
    return [
      `${variable} ${array}: array<${layout.element}>;`,
      `fn ${load}(i: i32) -> ${type} { return ${layout.load}; }`,
      ...[...this.accesses].flatMap((access) =>
        functions[access] ? `fn ${this.nameOf(access)}${functions[access]}` : [],
      ),
    ].join("\n");
  }

  private layoutOf(array: string): Layout {
    // Storing one lane of a vector may write all four, and so undo another thread's store.
    const inVectors = this.has("load4", "store4") && !this.has("store");
    if (this.usesF16) return f16Layout(array, inVectors);
    return isHalf(this.dtype)
      ? packedLayout(array, inVectors, this.dtype, this.has("store"))
      : wordLayout(array, inVectors);
  }

  private has(...accesses: Access[]): boolean {
    return accesses.some((access) => this.accesses.has(access));
  }

  private nameOf(access: Access): string {
    return `${access}_${this.index}`;
  }
}
