// A stack of products whose factors need not lie in memory: they are code, which may decode weights or look through a
// sliding window. A factor's lines are the rows of the left one, or the columns of the right one, and `p` runs along them.
import type { Shader } from "../../wgsl/shader.js";
import { EACH_LANE } from "../../wgsl/types.js";

/** One side of a product. Its code sees `item`, `line` and `p`, all in range. */
export interface Factor {
  /** Whether neighbours in memory differ in `p`, as opposed to `line`. */
  readonly isAlongDepth: boolean;
  /** Statements that return an entry. */
  entry(shader: Shader): string;
  /** Statements that return four neighbours at once, if their direction's length is a multiple of four. */
  four?(shader: Shader): string;
}

/** What to multiply, and what to do with the sums. */
export interface Product {
  readonly type: "f32" | "i32";
  readonly items: number;
  readonly rows: number;
  readonly depth: number;
  readonly columns: number;
  readonly left: Factor;
  readonly right: Factor;
  /** Statements that take the `sum` for `item`, `row` and `column`; with `inFours`, a vector of four columns' sums. */
  finish(shader: Shader, inFours: boolean): string;
  readonly finishesFours?: boolean;
}

/** A product whose depth is cut into parts. Each part of each item is a job, and `finish` sees the `part` too. */
export interface Jobs extends Product {
  readonly parts: number;
  /** The depth of a part. */
  readonly span: number;
}

/** Defines `item` and `part` from the number of a job, and the range of the depth from `begin` to `end`. */
export function startJob(shader: Shader, { parts, span, depth }: Jobs, job: string): string {
  const count = parts > 1 ? shader.int(parts) : "1";
  return `let item = ${job} / ${count};
    let part = ${job} % ${count};
    let begin = part * ${shader.int(span)};
    let end = min(begin + ${shader.int(span)}, ${shader.int(depth)});`;
}

/**
 * A function of an item, a line and `p` that gives four entries of a factor, along the depth or along the lines. Beyond
 * the depth they are 0, and beyond the lines they are another line's.
 */
export function fetcherOf(shader: Shader, product: Product, side: "left" | "right", isAlongDepth: boolean): string {
  const { type, depth, [side]: factor } = product;
  const lines = side === "left" ? product.rows : product.columns;
  const signature = (result: string): string => `(item: i32, line: i32, p: i32) -> ${result}`;
  const guarded = (result: string, body: string, lineWidth: number, depthWidth: number): string => {
    const inside = shader.define("inside", `${signature(result)} { ${body} }`);
    const [lastLine, lastP] = [lines - lineWidth, depth - depthWidth].map((last) => shader.int(last));
    // Without a branch, the compiler can take what does not depend on `p` out of the loop.
    const value = `${inside}(item, min(line, ${lastLine}), min(p, ${lastP}))`;
    return shader.define(side, `${signature(result)} { return select(${result}(), ${value}, p <= ${lastP}); }`);
  };
  if (factor.four && factor.isAlongDepth === isAlongDepth) {
    return guarded(`vec4<${type}>`, factor.four(shader), isAlongDepth ? 1 : 4, isAlongDepth ? 4 : 1);
  }
  const entry = guarded(type, factor.entry(shader), 1, 1);
  const lane = `${entry}(item, ${isAlongDepth ? "line, p + k" : "line + k, p"})`;
  const body = `var entries: vec4<${type}>; ${EACH_LANE} { entries[k] = ${lane}; } return entries;`;
  return shader.define(side, `${signature(`vec4<${type}>`)} { ${body} }`);
}

/** A function of an item, a part, a row, a column and a sum, or four, that finishes them. */
export function finisherOf(shader: Shader, product: Product, inFours: boolean): string {
  const type = inFours ? `vec4<${product.type}>` : product.type;
  const [rows, columns] = [product.rows, product.columns].map((count) => shader.int(count));
  const body =
    inFours && !product.finishesFours
      ? `${EACH_LANE} { ${finisherOf(shader, product, false)}(item, part, row, column + k, sum[k]); }`
      : `if (row < ${rows} && column < ${columns}) { ${product.finish(shader, inFours)} }`;
  return shader.define("finish", `(item: i32, part: i32, row: i32, column: i32, sum: ${type}) { ${body} }`);
}
