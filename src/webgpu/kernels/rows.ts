// Kernels in which a team goes over a row several times, four entries at a time.
import { type Shape, sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import type { Recorder } from "../recorder.js";
import type { Shader } from "../wgsl/shader.js";
import { type Fold, inTeams, larger, MOST_THREADS, powerOfTwoFor } from "../wgsl/team.js";
import { BUSY_THREADS } from "./reduce.js";

/** Where there are rows enough to keep the GPU busy, a thread takes this many vectors. */
const VECTORS_EACH = 4;

/** The row that a team is at. Its methods return pieces of WGSL. */
export class Row {
  /** The index of the vector that a pass is at. */
  private readonly at: readonly string[];

  constructor(
    readonly shader: Shader,
    readonly fold: Fold,
    private readonly members: number,
    /** The index of the row. */
    readonly indices: readonly string[],
    /** Its length, after the number of its segments if it has any. */
    private readonly extent: Shape,
  ) {
    this.at = [...(extent.length > 1 ? ["part0"] : []), ...indices, "column"];
  }

  /** Four entries of a matrix, during a pass. */
  load(view: View): string {
    return this.shader.four(view, this.at);
  }

  /** A statement that writes four, during a pass. */
  store(view: View, value: string): string {
    return `if (isLive) { ${this.shader.setFour(view, this.at, value)} }`;
  }

  /** Statements that only one member of the team runs. */
  once(statements: string): string {
    return `if (isLive && member == 0) { ${statements} }`;
  }

  /** Runs statements for each vector. They see `column`, and `isInside`, which is false for lanes beyond the end. */
  pass(statements: string): string {
    const { shader, extent } = this;
    const columns = extent[extent.length - 1];
    const vectors = extent.with(-1, Math.ceil(columns / 4));
    const [parts, unravelling] = shader.unravel("vector", vectors, "part");
    return `for (var vector = member; vector < ${shader.int(sizeOf(vectors))}; vector += ${this.members}) {
      ${unravelling}
      let column = 4 * ${parts.at(-1)};
      let isInside = column + vec4(0, 1, 2, 3) < vec4(${shader.int(columns)});
      ${statements}
    }`;
  }

  /** A pass that defines each name as the sum of its term. `prelude` runs before the terms of each vector. */
  sums(terms: Readonly<Record<string, string>>, prelude = ""): string {
    const each = (write: (name: string, term: string) => string): string =>
      Object.entries(terms)
        .map(([name, term]) => write(name, term))
        .join("\n");
    return `${each((name) => `var ${name}Lanes = vec4f();`)}
      ${this.pass(prelude + each((name, term) => `${name}Lanes += select(vec4f(), ${term}, isInside);`))}
      ${each((name) => `let ${name} = ${this.fold(`dot(${name}Lanes, vec4(1))`)};`)}`;
  }

  /** A pass that defines `largest`. A NaN may or may not count. */
  largest(view: View): string {
    return `var peaks = vec4(${this.shader.at(view, [...this.indices, "0"])});
      ${this.pass(`peaks = max(peaks, ${this.load(view)});`)}
      let largest = ${this.fold("max(max(peaks.x, peaks.y), max(peaks.z, peaks.w))", larger)};`;
  }
}

/** Runs statements for each row of a stack of this shape. `extent` is as in `Row`. */
export function forEachRow(gpu: Recorder, stack: Shape, extent: Shape, write: (row: Row) => string): void {
  const [units, vectors] = [sizeOf(stack), sizeOf(extent) / 4];
  const members = powerOfTwoFor(
    Math.min(vectors, Math.max(vectors / VECTORS_EACH, BUSY_THREADS / units)),
    MOST_THREADS,
  );
  inTeams(gpu, { units, members }, (shader, fold) => {
    const [indices, unravelling] = shader.unravel("unit", stack, "i");
    return `${unravelling}\n${write(new Row(shader, fold, members, indices, extent))}`;
  });
}
