// The norms. Each row of [segments, rows, columns] is normalized over its segments and columns. Its statistics are a
// first estimate of its mean, what that is off by, and 1 over its deviation.
import { relayout, type View } from "../../core/view.js";
import { type Call, distribute } from "../../dispatch/primitive.js";
import type { Normalization } from "../../kernels/rows/normalize.js";
import type { BackwardParams } from "../../primitives/catalog.js";
import type { Recorder } from "../recorder.js";
import type { Shader } from "../wgsl/shader.js";
import { inTeams } from "../wgsl/team.js";
import { divisionOf, reduce } from "./reduce.js";
import { forEachRow, type Row } from "./rows.js";

const STATISTICS = ["rough", "error", "scale"];

function eachRow(gpu: Recorder, { shape: [segments, rows, columns] }: View, write: (row: Row) => string): void {
  forEachRow(gpu, [rows], [segments, columns], (row) => {
    return `let share = ${row.shader.float(1 / (segments * columns))}; ${write(row)}`;
  });
}

/** A weight or a bias in the shape of the input. */
const spread = (vector: View, { shape }: View, { affinePer }: Normalization): View =>
  relayout(vector, shape, affinePer === "row" ? [0, vector.steps[0], 0] : [0, 0, vector.steps[0]]);

const loadStatistics = (shader: Shader, statistics: View, row: string): string =>
  STATISTICS.map((name, i) => `let ${name} = ${shader.at(statistics, [row, `${i}`])};`).join(" ");

const normalized = (value: string): string => `(${value} - rough - error) * scale`;

/** The forward kernel. */
export function normalize(
  gpu: Recorder,
  { inputs: [x, ...affine], outputs: [y, statistics], params: norm }: Call<Normalization>,
): void {
  eachRow(gpu, x, (row) => {
    const { shader, indices } = row;
    const [weight, bias] = distribute([norm.hasWeight, norm.hasBias], affine).map(
      (vector) => vector && row.load(spread(vector, x, norm)),
    );
    const result = `${normalized(row.load(x))}${weight ? ` * ${weight}` : ""}${bias ? ` + ${bias}` : ""}`;
    const deviations = { squares: "deviation * deviation", ...(norm.centers && { excess: "deviation" }) };
    return `${norm.centers ? `${row.sums({ total: row.load(x) })} let rough = total * share;` : "let rough = 0.0;"}
      ${row.sums(deviations, `let deviation = ${row.load(x)} - rough;`)}
      let error = ${norm.centers ? "excess * share" : "0.0"};
      let scale = 1 / f32_sqrt(f32_maximum(squares * share - error * error, 0) + ${shader.float(norm.eps)}, 0);
      ${row.once(STATISTICS.map((name, i) => shader.set(statistics, [...indices, `${i}`], name)).join(" "))}
      ${row.pass(row.store(y, result))}`;
  });
}

/** The gradients of a weight and a bias with an entry for each column, or for each row. */
function affineGradients(
  gpu: Recorder,
  { affinePer }: Normalization,
  [dy, x, statistics]: readonly View[],
  gradients: readonly (View | null)[],
): void {
  const [segments, rows, columns] = x.shape;
  const isSpread = affinePer === "column";
  const [results, others] = isSpread ? [columns, rows] : [rows, columns];
  const { members, parts } = divisionOf(results, segments * others, isSpread);
  const targets = gradients.map((own) => own && (parts > 1 ? gpu.temporary("float32", [parts, results]) : own));
  inTeams(gpu, { units: parts * results, members, isSpread }, (shader, fold) => {
    const [[part, result], unravelUnit] = shader.unravel("unit", [parts, results], "i");
    const [[segment, other], unravelTerm] = shader.unravel("term", [segments, others], "j");
    const at = isSpread ? [segment, other, result] : [segment, result, other];
    const stores = targets.map((target, i) => (target ? shader.store(target, "unit", `sums[${i}]`) : ""));
    return `${unravelUnit}
      var sums = vec2f();
      for (var term = ${part} * ${members} + member; term < ${shader.int(segments * others)}; term += ${shader.int(parts * members)}) {
        ${unravelTerm} ${loadStatistics(shader, statistics, at[1])}
        sums += ${shader.at(dy, at)} * vec2(${normalized(shader.at(x, at))}, 1);
      }
      sums = ${fold("sums", undefined, "vec2f")};
      if (isLive && member == 0) { ${stores.join(" ")} }`;
  });
  for (const [i, own] of gradients.entries()) {
    if (own && parts > 1) reduce(gpu, { kind: "sum", axes: [0] }, [targets[i] as View], own);
  }
}

/** The backward kernels: one for the input, and one for the weight and the bias. */
export function normalizeGradient(
  gpu: Recorder,
  { inputs: [dy, x, ...kept], outputs, params: { params: norm, wanted } }: Call<BackwardParams<Normalization>>,
): void {
  const statistics = kept[kept.length - 1];
  const [dx, ...others] = distribute(wanted, outputs);
  if (dx) {
    eachRow(gpu, x, (row) => {
      const prelude = `let slope = ${row.load(dy)}${norm.hasWeight ? ` * ${row.load(spread(kept[0], x, norm))}` : ""};
        let normal = ${normalized(row.load(x))};`;
      const result = `(slope - (normal * along${norm.centers ? " + level" : ""}) * share) * scale`;
      return `${loadStatistics(row.shader, statistics, row.indices[0])}
        ${row.sums({ along: "slope * normal", ...(norm.centers && { level: "slope" }) }, prelude)}
        ${row.pass(prelude + row.store(dx, result))}`;
    });
  }
  const affine = distribute([norm.hasWeight, norm.hasBias], others);
  if (affine.some(Boolean)) affineGradients(gpu, norm, [dy, x, statistics], affine);
}
