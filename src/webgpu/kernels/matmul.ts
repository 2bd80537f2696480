// The tiled product. A workgroup takes 64 × 64 results through shared memory, and each of its threads 4 × 4.
import { sizeOf } from "../../core/shape.js";
import { broadcastView } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import { copying } from "../../formulas/mapping.js";
import type { MatmulParams } from "../../primitives/matmul.js";
import type { Gpu } from "../gpu.js";
import { Shader, typeOf } from "../shader.js";
import { emitFormula } from "./map.js";

const [SIDE, DEPTH, THREADS] = [64, 16, 256];

/**
 * A stack of products whose factors need not lie in memory. Each piece of code sees `item`, and two of `row`, `p` and
 * `column`.
 */
export interface Product {
  readonly type: string;
  readonly items: number;
  readonly rows: number;
  readonly depth: number;
  readonly columns: number;
  /** Statements that return an entry of each factor. */
  readonly left: string;
  readonly right: string;
  /** Statements that take the finished `sum`. */
  readonly finish: string;
}

/** Queues a product. */
export function multiply(gpu: Gpu, shader: Shader, { type, items, left, right, finish, ...sizes }: Product): void {
  const [rows, depth, columns] = [sizes.rows, sizes.depth, sizes.columns].map((size) => shader.int(size));
  const [down, across] = [sizes.rows, sizes.columns].map((size) => Math.ceil(size / SIDE));
  const declarations = `var<workgroup> lefts: array<${type}, ${SIDE * DEPTH}>;
var<workgroup> rights: array<${type}, ${SIDE * DEPTH}>;
fn left_entry(item: i32, row: i32, p: i32) -> ${type} { if (row >= ${rows} || p >= ${depth}) { return 0; } ${left} }
fn right_entry(item: i32, p: i32, column: i32) -> ${type} { if (column >= ${columns} || p >= ${depth}) { return 0; } ${right} }
fn finish(item: i32, row: i32, column: i32, sum: ${type}) { if (row >= ${rows} || column >= ${columns}) { return; } ${finish} }`;
  const four = (array: string, start: string): string =>
    `vec4(${[0, 1, 2, 3].map((i) => `${array}[p * ${SIDE} + ${start} + ${i}]`)})`;
  const body = `let item = group / ${shader.int(down * across)};
  if (item >= ${shader.int(items)}) { return; }
  let top = group / ${shader.int(across)} % ${shader.int(down)} * ${SIDE};
  let side = group % ${shader.int(across)} * ${SIDE};
  let y = thread / 16 * 4;
  let x = thread % 16 * 4;
  var sums: array<vec4<${type}>, 4>;
  for (var done = 0; done < ${depth}; done += ${DEPTH}) {
    for (var i = thread; i < ${SIDE * DEPTH}; i += ${THREADS}) {
      lefts[i % ${DEPTH} * ${SIDE} + i / ${DEPTH}] = left_entry(item, top + i / ${DEPTH}, done + i % ${DEPTH});
      rights[i] = right_entry(item, done + i / ${SIDE}, side + i % ${SIDE});
    }
    workgroupBarrier();
    for (var p = 0; p < min(${DEPTH}, ${depth} - done); p++) {
      let a = ${four("lefts", "y")};
      let b = ${four("rights", "x")};
      sums[0] += a.x * b; sums[1] += a.y * b; sums[2] += a.z * b; sums[3] += a.w * b;
    }
    workgroupBarrier();
  }
  for (var i = 0; i < 16; i++) { finish(item, top + y + i / 4, side + x + i % 4, sums[i / 4][i % 4]); }`;
  gpu.dispatch(shader, items * down * across, shader.source(THREADS, declarations, body));
}

/** The kernel of `product`. */
export function matmul(gpu: Gpu, { inputs: [a, b, ...extras], outputs, params }: Call<MatmulParams>): void {
  const shader = new Shader();
  const { shape } = outputs[0];
  const batch = shape.slice(0, -2);
  const [rows, columns] = shape.slice(-2);
  const [outer, unravelling] = shader.unravel("item", batch, "i");
  const place = [...outer, "row", "column"];
  const [statements, results] = emitFormula(shader, params.epilogue ?? copying(a.dtype), (i) =>
    i === 0 ? "sum" : shader.at(broadcastView(extras[i - 1], shape), place),
  );
  multiply(gpu, shader, {
    type: typeOf(a.dtype),
    items: sizeOf(batch),
    rows,
    columns,
    depth: a.shape[batch.length + 1],
    left: `${unravelling} return ${shader.at(a, [...outer, "row", "p"])};`,
    right: `${unravelling} return ${shader.at(b, [...outer, "p", "column"])};`,
    finish: [unravelling, statements, ...results.map((result, i) => shader.set(outputs[i], place, result))].join(
      "\n  ",
    ),
  });
}
