// Chooses how a product is computed, so that even a small one has work for the whole GPU.
import { roundUp } from "../../../core/shape.js";
import type { Recorder } from "../../recorder.js";
import { inTeams, mostMembers, plus, powerOfTwoFor } from "../../wgsl/team.js";
import { finisherOf, type Jobs, type Product } from "./product.js";
import { MOST_THIN_ROWS, multiplyThinly } from "./thin.js";
import { multiplyInTiles, SIDES } from "./tiled.js";

/** About how many workgroups keep a large GPU busy. */
const BUSY_GROUPS = 128;
/** The depth of a part is a multiple of this, which whole rounds of every tiling fill. */
const PART_DEPTH = 256;
/** A shallower product does not repay the kernel that adds up its parts. */
const LEAST_PARTED_DEPTH = 2048;

/** Up to this depth, a narrow or small product gains nothing from threads that share their work. */
const MOST_PLAIN_DEPTH = 32;

const squaresOf = ({ items, rows, columns }: Product, side: number): number =>
  items * Math.ceil(rows / side) * Math.ceil(columns / side);

/** The largest side whose squares are mostly filled and keep the GPU busy, or else the smallest. */
function sideFor(product: Product): number {
  const { rows, columns, depth } = product;
  const parts = depth < LEAST_PARTED_DEPTH ? 1 : depth / PART_DEPTH;
  const suits = (side: number): boolean =>
    side < 2 * Math.min(rows, columns) &&
    squaresOf(product, side) * (side > 64 ? 1 : parts) >= (BUSY_GROUPS * side) / 64;
  return SIDES.find(suits) ?? SIDES[SIDES.length - 1];
}

/** Runs the jobs into partial sums, which a second kernel adds up and finishes. */
function inParts(gpu: Recorder, jobs: Jobs, run: (jobs: Jobs) => void): void {
  const { type, parts, items, rows, columns } = jobs;
  const partials = gpu.temporary(type === "f32" ? "float32" : "int32", [parts, items, rows, columns]);
  run({
    ...jobs,
    finishesFours: true,
    finish: (shader, inFours) =>
      shader[inFours ? "setFour" : "set"](partials, ["part", "item", "row", "column"], "sum"),
  });
  const members = powerOfTwoFor(parts / 4, mostMembers(true));
  inTeams(gpu, { units: items * rows * columns, members, isSpread: true }, (shader, fold) => {
    const [[item, row, column], unravelling] = shader.unravel("unit", [items, rows, columns], "i");
    return `${unravelling}
      var sum = ${type}();
      for (var part = member; part < ${shader.int(parts)}; part += ${members}) {
        sum += ${shader.at(partials, ["part", item, row, column])};
      }
      sum = ${fold("sum", plus, type)};
      if (isLive && member == 0) { ${finisherOf(shader, jobs, false)}(${item}, 0, ${row}, ${column}, sum); }`;
  });
}

/** A thread for each result. */
function multiplyPlainly(gpu: Recorder, product: Product): void {
  const { type, items, rows, columns, depth } = product;
  gpu.forEach([items, rows, columns], (shader, [item, row, column]) => {
    const [left, right] = [product.left, product.right].map((factor) =>
      shader.define("entry", `(item: i32, line: i32, p: i32) -> ${type} { ${factor.entry(shader)} }`),
    );
    return `var sum = ${type}();
      for (var p = 0; p < ${shader.int(depth)}; p++) { sum += ${left}(${item}, ${row}, p) * ${right}(${item}, ${column}, p); }
      ${finisherOf(shader, product, false)}(${item}, 0, ${row}, ${column}, sum);`;
  });
}

/** Lists the kernels of a product. */
export function multiply(gpu: Recorder, product: Product): void {
  const { items, rows, columns, depth } = product;
  const isSmall = depth <= MOST_PLAIN_DEPTH && (Math.min(rows, columns) < 16 || rows * columns * items <= 64 ** 2);
  if (isSmall || items * rows * columns * depth === 0) {
    multiplyPlainly(gpu, product);
    return;
  }
  const side = rows > MOST_THIN_ROWS ? sideFor(product) : null;
  const run = (jobs: Jobs): void => (side ? multiplyInTiles(gpu, jobs, side) : multiplyThinly(gpu, jobs));
  const groups = side ? squaresOf(product, side) : (items * columns) / (product.right.isAlongDepth ? 1 : 8);
  const wanted = depth < LEAST_PARTED_DEPTH || groups >= BUSY_GROUPS ? 1 : Math.ceil((4 * BUSY_GROUPS) / groups);
  const span = roundUp(Math.ceil(depth / wanted), PART_DEPTH);
  const jobs = { ...product, span, parts: Math.ceil(depth / span) };
  if (jobs.parts > 1) inParts(gpu, jobs, run);
  else run(jobs);
}
