// The tiled product. A workgroup takes a square of results. In each round every thread brings one vector of each
// factor into shared memory, and then adds to the blocks of 4 × 4 sums that it holds in registers.
import { range } from "../../../core/shape.js";
import type { Recorder } from "../../recorder.js";
import type { Shader } from "../../wgsl/shader.js";
import { MOST_THREADS as THREADS } from "../../wgsl/team.js";
import { LANES } from "../../wgsl/types.js";
import { type Factor, fetcherOf, finisherOf, type Jobs, startJob } from "./product.js";

/** The sides that a square may have, from the largest down. */
export const SIDES = [128, 64, 32, 16] as const;

/** How the threads share a square. */
class Tiling {
  /** The blocks along a side of the square, and those of them that one thread takes. */
  readonly blocks: number;
  readonly blocksEach: number;
  /** The threads along a side. */
  readonly across: number;
  /** A small square has threads to spare, so that several slices of them each take a share of the depth. */
  readonly slices: number;
  /** How many fours of the depth a round covers. */
  readonly quads: number;
  /** The vectors of one four in shared memory, with a gap that spreads the stores over its banks. */
  readonly pitch: number;

  constructor(readonly side: number) {
    this.blocks = side / 4;
    this.blocksEach = Math.ceil(side / 64);
    this.across = this.blocks / this.blocksEach;
    this.slices = THREADS / this.across ** 2;
    this.quads = THREADS / side;
    this.pitch = side + 1;
  }

  /** The vector of a factor that a thread brings, and where it goes. A block keeps the direction that it came in. */
  errandOf({ isAlongDepth }: Factor, name: string, base: number): string {
    const { blocks, quads, pitch } = this;
    const [line, p] = isAlongDepth
      ? [`thread / ${quads}`, `thread % ${quads} * 4`]
      : [`thread % ${blocks} * 4`, `thread / ${blocks}`];
    const within = isAlongDepth ? `${name}Line % 4` : `${name}P % 4`;
    return `let ${name}Line = ${line};
      let ${name}P = ${p};
      let ${name}Place = ${base} + ${name}P / 4 * ${pitch} + ${within} * ${blocks} + ${name}Line / 4;`;
  }
}

/** Adds the products of one four of the depth to a thread's sums. */
function accumulation({ left, right }: Jobs, { blocks, blocksEach, across, quads, pitch }: Tiling): string {
  const load = (name: string, base: number, first: string, block: number): string[] =>
    range(4).map(
      (k) => `let ${name}${block}_${k} = tile[quad * ${pitch} + ${first} + ${base + k * blocks + block * across}];`,
    );
  const own = range(blocksEach);
  const products = own.flatMap((j) => [
    ...load("b", quads * pitch, "x", j),
    ...LANES.flatMap((lane, p) => {
      const ofRight = right.isAlongDepth ? `vec4(${range(4).map((k) => `b${j}_${k}.${lane}`)})` : `b${j}_${p}`;
      return own.flatMap((i) =>
        LANES.map((rowLane, row) => {
          const ofLeft = left.isAlongDepth ? `a${i}_${row}.${lane}` : `a${i}_${p}.${rowLane}`;
          return `sum${i}_${j}_${row} += ${ofLeft} * ${ofRight};`;
        }),
      );
    }),
  ]);
  return [...own.flatMap((i) => load("a", 0, "y", i)), ...products].join("\n");
}

/** Hands each vector of sums to `finish`, after adding up those of the slices. */
function finishing(
  shader: Shader,
  jobs: Jobs,
  { side, blocks, blocksEach, across, slices }: Tiling,
  sums: string[],
): string {
  const finish = finisherOf(shader, jobs, true);
  if (slices === 1) {
    return `var sums = array(${sums});
      for (var i = 0; i < ${sums.length}; i++) {
        let row = 4 * (y + i / ${4 * blocksEach} * ${across}) + i % 4;
        let column = 4 * (x + i / 4 % ${blocksEach} * ${across});
        ${finish}(item, part, top + row, margin + column, sums[i]);
      }`;
  }
  // Shared memory has room for half of the slices, so the others add theirs to those.
  const [share, half] = [side * blocks, slices / 2];
  const putting = (operator: string): string =>
    sums
      .map((sum, row) => `tile[slice % ${half} * ${share} + (4 * y + ${row}) * ${blocks} + x] ${operator} ${sum};`)
      .join("\n");
  return `if (slice < ${half}) { ${putting("=")} }
    workgroupBarrier();
    if (slice >= ${half}) { ${putting("+=")} }
    workgroupBarrier();
    if (thread >= ${share}) { return; }
    var sum = tile[thread];
    for (var i = 1; i < ${half}; i++) { sum += tile[i * ${share} + thread]; }
    ${finish}(item, part, top + thread / ${blocks}, margin + thread % ${blocks} * 4, sum);`;
}

/** Multiplies in squares of this side. */
export function multiplyInTiles(gpu: Recorder, jobs: Jobs, side: number): void {
  const tiling = new Tiling(side);
  const { blocksEach, across, slices, quads, pitch } = tiling;
  const grid = [jobs.items * jobs.parts, Math.ceil(jobs.rows / side), Math.ceil(jobs.columns / side)];
  gpu.launch(grid[0] * grid[1] * grid[2], THREADS, (shader) => {
    const vector = `vec4<${jobs.type}>`;
    shader.declare(`var<workgroup> tile: array<${vector}, ${2 * quads * pitch}>;`);
    const [[job, down, along], unravelling] = shader.unravel("group", grid, "square");
    const [left, right] = (["left", "right"] as const).map((own) =>
      fetcherOf(shader, jobs, own, jobs[own].isAlongDepth),
    );
    const own = range(blocksEach);
    const sums = own.flatMap((i) => own.flatMap((j) => range(4).map((row) => `sum${i}_${j}_${row}`)));
    // The next vectors are on their way while these are multiplied.
    return `${unravelling} ${startJob(shader, jobs, job)}
      let top = ${down} * ${side};
      let margin = ${along} * ${side};
      let x = thread % ${across};
      let y = thread / ${across} % ${across};
      let slice = thread / ${across ** 2};
      ${tiling.errandOf(jobs.left, "left", 0)}
      ${tiling.errandOf(jobs.right, "right", quads * pitch)}
      ${sums.map((name) => `var ${name} = ${vector}();`).join(" ")}
      for (var done = begin;  ; done += ${4 * quads}) {
        let nextLeft = ${left}(item, top + leftLine, done + leftP);
        let nextRight = ${right}(item, margin + rightLine, done + rightP);
        if (done > begin) {
          for (var share = 0; share < ${quads / slices}; share++) {
            let quad = slice + share * ${slices};
            ${accumulation(jobs, tiling)}
          }
        }
        workgroupBarrier();
        if (done >= end) { break; }
        tile[leftPlace] = nextLeft;
        tile[rightPlace] = nextRight;
        workgroupBarrier();
      }
      ${finishing(shader, jobs, tiling, sums)}`;
  });
}
