// Attention without a matrix of scores. A thread owns one query, or one key, and the other side passes by it in tiles
// that the workgroup shares.

import { sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import { distribute } from "../../dispatch/primitive.js";
import type { Attending } from "../../kernels/attention/attention.js";
import type { BackwardParams } from "../../primitives/catalog.js";
import type { Gpu } from "../gpu.js";
import { Shader } from "../shader.js";

/** The widest head whose rows fit a thread's registers, and whose tiles fit a workgroup's memory. */
export const MOST_HEAD_WIDTH = 128;
const [THREADS, TILE_ROWS] = [64, 8];

const widthOf = ({ shape }: View): number => shape[shape.length - 1];
const lengthOf = ({ shape }: View): number => shape[shape.length - 2];
const eachColumn = (view: View, statement: string): string =>
  `for (var c = 0; c < ${widthOf(view)}; c++) { ${statement} }`;

/** One pass. In its code a row of any matrix is an array with the matrix's name. */
interface Sweep {
  readonly owner: "query" | "key";
  /** The matrices of which a thread holds its own row, those that pass by, and those of which it sums a row. */
  readonly own: Readonly<Record<string, View>>;
  readonly passing: Readonly<Record<string, View>>;
  readonly sums: Readonly<Record<string, View>>;
  readonly before?: string;
  /** For each pair of a query and a key that is not masked. It sees `score`. */
  readonly step: string;
  readonly after?: string;
}

function sweep(
  gpu: Gpu,
  { scale, isCausal }: Attending,
  mask: View | undefined,
  { owner, own, passing, sums, before = "", step, after = "" }: Sweep,
): void {
  const shader = new Shader();
  const other = owner === "query" ? "key" : "query";
  const [first] = Object.values(own);
  const [second] = Object.values(passing);
  const q = own.q ?? passing.q;
  const batch = first.shape.slice(0, -2);
  const parts = Math.ceil(lengthOf(first) / THREADS);
  const [outer, unravelling] = shader.unravel(`group / ${shader.int(parts)}`, batch, "i");
  const each = (views: Sweep["own"], write: (name: string, view: View) => string): string =>
    Object.entries(views)
      .map(([name, view]) => write(name, view))
      .join("\n  ");
  const [owned, passed] = [first, second].map((view) => shader.int(lengthOf(view)));
  const entry = mask && shader.at(mask, [...outer, "query", "key"]);
  const body = `if (group >= ${shader.int(sizeOf(batch) * parts)}) { return; }
  ${unravelling}
  let scale = ${shader.float(scale)};
  let ${owner} = group % ${shader.int(parts)} * ${THREADS} + thread;
  ${each({ ...own, ...sums }, (name, view) => `var ${name}: array<f32, ${widthOf(view)}>;`)}
  if (${owner} < ${owned}) { ${each(own, (name, view) => eachColumn(view, `${name}[c] = ${shader.at(view, [...outer, owner, "c"])};`))} }
  ${before}
  for (var start = 0; start < ${passed}; start += ${TILE_ROWS}) {
    let rows = min(${TILE_ROWS}, ${passed} - start);
    ${each(passing, (name, view) => `for (var i = thread; i < rows * ${widthOf(view)}; i += ${THREADS}) { let row = i / ${widthOf(view)}; let c = i % ${widthOf(view)}; ${name}Tile[row][c] = ${shader.at(view, [...outer, "(start + row)", "c"])}; }`)}
    workgroupBarrier();
    for (var row = 0; row < rows && ${owner} < ${owned}; row++) {
      let ${other} = start + row;
      ${each(passing, (name) => `let ${name} = &${name}Tile[row];`)}
      ${isCausal ? "if (key > query) { continue; }" : ""}
      var score = 0.0;
      ${eachColumn(q, "score += q[c] * k[c];")}
      score *= scale;
      ${mask ? (mask.dtype === "bool" ? `if (!${entry}) { continue; }` : `score += ${entry};`) : ""}
      if (f32_equal(score, -infinity())) { continue; }
      ${step}
    }
    workgroupBarrier();
  }
  if (${owner} >= ${owned}) { return; }
  ${after}
  ${each(sums, (name, view) => eachColumn(view, shader.set(view, [...outer, owner, "c"], `${name}[c]`)))}`;
  const declarations = each(
    passing,
    (name, view) => `var<workgroup> ${name}Tile: array<array<f32, ${widthOf(view)}>, ${TILE_ROWS}>;`,
  );
  const dereferenced = body.replace(new RegExp(`\\b(${Object.keys(passing).join("|")})\\[`, "g"), "(*$1)[");
  gpu.dispatch(shader, sizeOf(batch) * parts, shader.source(THREADS, declarations, dereferenced));
}

/** The forward kernel. Sums are scaled down whenever a larger score turns up. */
export function attention(
  gpu: Gpu,
  { inputs: [q, k, v, mask], outputs: [y, statistics], params }: Call<Attending>,
): void {
  sweep(gpu, params, mask, {
    owner: "query",
    own: { q },
    passing: { k, v },
    sums: { y, statistics },
    before: "var largest = -3.4e38; var total = 0.0;",
    step: `let next = max(largest, score); let fade = f32_exp(largest - next, 0); let weight = f32_exp(score - next, 0);
      largest = next; total = total * fade + weight;
      ${eachColumn(y, "y[c] = y[c] * fade + weight * v[c];")}`,
    after: `statistics[0] = largest; statistics[1] = select(1 / total, 0, f32_equal(total, 0)); ${eachColumn(y, "y[c] *= statistics[1];")}`,
  });
}

/** The backward kernel: a pass for the queries, and one for the keys and values. */
export function attentionGradient(
  gpu: Gpu,
  { inputs: [dy, ...kept], outputs, params: { params, wanted } }: Call<BackwardParams<Attending>>,
): void {
  const [q, k, v, mask] = kept.slice(0, -2);
  const [y, statistics] = kept.slice(-2);
  const [dq, dk, dv] = distribute(wanted, outputs);
  const slopes = `let weight = f32_exp(score - saved[0], 0) * saved[1];
      var along = 0.0; ${eachColumn(v, "along += dy[c] * v[c];")}
      let slope = weight * (along - saved[2]) * scale;`;
  // The third number for a query is dy · y. Kept with the other two, it saves a binding.
  gpu.withTemporary("float32", statistics.shape.with(-1, 3), (saved) => {
    const shader = new Shader();
    const [row, unravelling] = shader.unravel("id", y.shape.slice(0, -1), "i");
    const level = eachColumn(y, `level += ${shader.at(dy, [...row, "c"])} * ${shader.at(y, [...row, "c"])};`);
    const stores = ["0", "1", "2"].map((i) =>
      shader.set(saved, [...row, i], i === "2" ? "level" : shader.at(statistics, [...row, i])),
    );
    gpu.forEach(shader, sizeOf(y.shape.slice(0, -1)), `${unravelling} var level = 0.0; ${level} ${stores.join(" ")}`);

    if (dq) {
      sweep(gpu, params, mask, {
        owner: "query",
        own: { q, dy, saved },
        passing: { k, v },
        sums: { dq },
        step: `${slopes} ${eachColumn(k, "dq[c] += slope * k[c];")}`,
      });
    }
    if (!dk && !dv) return;
    const step = [
      slopes,
      dk && eachColumn(k, "dk[c] += slope * q[c];"),
      dv && eachColumn(v, "dv[c] += weight * dy[c];"),
    ]
      .filter(Boolean)
      .join(" ");
    sweep(gpu, params, mask, {
      owner: "key",
      own: { k, v },
      passing: { q, dy, saved },
      sums: { ...(dk && { dk }), ...(dv && { dv }) },
      step,
    });
  });
}
