// One pass of attention, without a matrix of scores. A team owns four queries, or four keys, and the other side passes
// by in blocks. For each block its members first take a few passers each, and weigh them against the four own rows in
// registers. The weights go through shared memory, and then each member sums a few columns of the passers' rows.
import { range, sizeOf } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import type { Attending } from "../../kernels/attention/attention.js";
import type { Recorder } from "../recorder.js";
import type { Shader } from "../wgsl/shader.js";
import { type Fold, foldAcross, plus, powerOfTwoFor } from "../wgsl/team.js";
import { LANES } from "../wgsl/types.js";

/** How many rows pass by at a time, and how many threads a workgroup has. */
export const BLOCK = 64;

/** The length of the rows of a stack of matrices. */
export const widthOf = ({ shape }: View): number => shape[shape.length - 1];
/** How many rows each has. */
export const lengthOf = ({ shape }: View): number => shape[shape.length - 2];

/** The members of a team. A few own rows have the whole workgroup to themselves. */
const membersFor = (owned: number): number => (owned <= 4 ? BLOCK : 16);

/** How many workgroups the rows of a stack take. */
export const groupsFor = (own: View): number =>
  sizeOf(own.shape.slice(0, -2)) * Math.ceil(lengthOf(own) / ((4 * BLOCK) / membersFor(lengthOf(own))));

/** What the code of a pass can use. Its values are vectors with a lane for each own row. */
export interface Place {
  readonly shader: Shader;
  readonly fold: Fold;
  /** Joins statements for each of a member's passers. Passer `j` has `score${j}`, `isSeen${j}` and its other dots. */
  each(write: (j: number) => string): string;
  /** A column of a matrix that has a row for each query. `j` matters only if the queries pass by. */
  ofQueries(view: View, column: number, j: number): string;
  /** Statements that write a vector to a column of the own rows. The view's first axis is the part. */
  setOwn(view: View, column: number, value: string): string;
}

/** Weighted sums of the passers' rows. */
export interface Sum {
  readonly of: View;
  /** Its first axis is the part. */
  readonly into: View;
  /** The weight of passer `j` is this name with `j` appended. */
  readonly weight: string;
}

/** What a pass computes. */
export interface Sweep {
  readonly owner: "query" | "key";
  /** The products of own rows and passing ones, by name. */
  readonly dots: { readonly score: readonly [View, View]; readonly [name: string]: readonly [View, View] };
  readonly sums: readonly Sum[];
  /** How many passers a workgroup takes: a multiple of the block. By default it takes them all, as one part. */
  readonly span?: number;
  before?(place: Place): string;
  /** Defines the weights. It may set `fade`, which multiplies the sums so far. */
  weigh(place: Place): string;
  /** May set `fade` a last time. */
  after?(place: Place): string;
}

/** The code of one pass. */
class Writer implements Place {
  private readonly own: View;
  private readonly passing: View;
  private readonly members: number;
  private readonly outer: readonly string[];

  constructor(
    readonly shader: Shader,
    private readonly sweep: Sweep,
  ) {
    [this.own, this.passing] = sweep.dots.score;
    this.members = membersFor(lengthOf(this.own));
    this.outer = this.own.shape.slice(0, -2).map((_, axis) => `i${axis + 1}`);
  }

  readonly fold: Fold = (value, combine = plus) =>
    `${foldAcross(this.shader, "vec4f", combine, this.members)}(${value})`;

  each(write: (j: number) => string): string {
    return range(BLOCK / this.members)
      .map(write)
      .join("\n");
  }

  ofQueries(view: View, column: number, j: number): string {
    const at = (row: string): string => this.shader.at(view, [...this.outer, row, `${column}`]);
    return `vec4(${this.sweep.owner === "query" ? LANES.map((lane) => at(`rows.${lane}`)) : at(`passer${j}`)})`;
  }

  setOwn(view: View, column: number, value: string): string {
    const set = this.shader.set(view, ["part", ...this.outer, "first + member", `${column}`], `(${value})[member]`);
    return `if (member < 4 && first + member < owned) { ${set} }`;
  }

  body({ scale, isCausal }: Attending, mask: View | undefined, grid: readonly number[], span: number): string {
    const { shader, sweep, members } = this;
    const [indices, unravelling] = shader.unravel("group", grid, "i");
    const rowsEach = (4 * BLOCK) / members;
    const isQuery = sweep.owner === "query";
    shader.declare("var<workgroup> lastSeen: atomic<i32>;");
    const sums = sweep.sums.map((sum, i) => this.summing(sum, `sum${i}`));
    const all = (stage: keyof (typeof sums)[number]): string => sums.map((sum) => sum[stage]).join("\n");
    return `${unravelling}
      let part = ${indices[0]};
      let top = ${indices.at(-1)} * ${rowsEach};
      let team = thread / ${members};
      let member = thread % ${members};
      let owned = ${shader.int(lengthOf(this.own))};
      let first = top + 4 * team;
      let rows = min(first + vec4(0, 1, 2, 3), vec4(owned - 1));
      let scale = ${shader.float(scale)};
      var begin = part * ${shader.int(span)};
      var end = min(begin + ${shader.int(span)}, ${shader.int(lengthOf(this.passing))});
      ${isCausal ? (isQuery ? `end = min(end, top + ${rowsEach});` : "begin = max(begin, top);") : ""}
      var fade = vec4f(1);
      ${all("start")}
      ${sweep.before?.(this) ?? ""}
      for (var start = begin; start < end; start += ${BLOCK}) {
        ${this.each((j) => this.sighting(j, isCausal, mask))}
        ${Object.keys(sweep.dots)
          .map((name) => this.each((j) => `var ${name}${j} = vec4f();`))
          .join("\n")}
        if (any(${range(BLOCK / members)
          .map((j) => `isSeen${j}`)
          .join(" | ")})) {
          atomicStore(&lastSeen, start + 1);
          ${Object.entries(sweep.dots)
            .map(([name, views]) => this.dotting(name, views))
            .join("\n")}
        }
        ${this.each((j) => this.scoring(j, mask))}
        ${sweep.weigh(this)}
        ${all("share")}
        workgroupBarrier();
        if (atomicLoad(&lastSeen) > start) { ${all("add")} }
        workgroupBarrier();
      }
      ${sweep.after?.(this) ?? ""}
      ${all("store")}`;
  }

  /** Defines a passer, and which own rows see it. */
  private sighting(j: number, isCausal: boolean, mask: View | undefined): string {
    const isQuery = this.sweep.owner === "query";
    const [passer, isSeen] = [`passer${j}`, `isSeen${j}`];
    const pairs = LANES.map((lane) => (isQuery ? [`rows.${lane}`, passer] : [passer, `rows.${lane}`]));
    const entries = mask && `vec4(${pairs.map((pair) => this.shader.at(mask, [...this.outer, ...pair]))})`;
    const isAllowed = mask?.dtype === "bool" ? `mask${j}` : `!is_hidden(mask${j})`;
    return `let ${passer} = min(start + member + ${j * this.members}, end - 1);
      var ${isSeen} = vec4(start + member + ${j * this.members} < end);
      ${isCausal ? `${isSeen} &= rows ${isQuery ? ">=" : "<="} vec4(${passer});` : ""}
      ${mask ? `let mask${j} = ${entries}; ${isSeen} &= ${isAllowed};` : ""}`;
  }

  private scoring(j: number, mask: View | undefined): string {
    return `score${j} = score${j} * scale${mask && mask.dtype !== "bool" ? ` + mask${j}` : ""};
      isSeen${j} &= !is_hidden(score${j});`;
  }

  private dotting(name: string, [own, passing]: readonly [View, View]): string {
    const width = widthOf(own);
    const four = (view: View, row: string): string => {
      const entries = this.shader.four(view, [...this.outer, row, "column"]);
      return width % 4 === 0 ? entries : `select(vec4f(), ${entries}, column + vec4(0, 1, 2, 3) < vec4(${width}))`;
    };
    return `for (var column = 0; column < ${width}; column += 4) {
      let entries = mat4x4(${LANES.map((lane) => four(own, `rows.${lane}`))});
      ${this.each((j) => `${name}${j} += ${four(passing, `passer${j}`)} * entries;`)}
    }`;
  }

  /** The stages of a sum. Members that narrow rows leave over take a share of the passers instead. */
  private summing({ of, into, weight }: Sum, name: string): Record<"start" | "share" | "add" | "store", string> {
    const { shader, members, outer } = this;
    const width = widthOf(of);
    const across = powerOfTwoFor(width / 4, members);
    const chunks = range(Math.ceil(width / 4 / across));
    const columnOf = (chunk: number): string => `4 * (member % ${across} + ${chunk * across})`;
    const cells = (write: (sum: string, lane: string, chunk: number, row: number) => string): string =>
      chunks
        .flatMap((chunk) => LANES.map((lane, row) => write(`${name}_${chunk}${lane}`, lane, chunk, row)))
        .join("\n");
    const weights = `${name}Weights`;
    shader.declare(`var<workgroup> ${weights}: array<vec4f, ${(BLOCK * BLOCK) / members}>;`);
    const fold = foldAcross(shader, "vec4f", plus, members / across, across);
    const loads = chunks.map((chunk) => {
      const column = `min(${columnOf(chunk)}, ${4 * Math.ceil(width / 4) - 4})`;
      return `let entries${chunk} = ${shader.four(of, [...outer, "min(start + i, end - 1)", column])};`;
    });
    return {
      start: cells((sum) => `var ${sum} = vec4f();`),
      share: this.each((j) => `${weights}[team * ${BLOCK} + member + ${j * members}] = ${weight}${j};`),
      add: `${cells((sum, lane) => `${sum} *= fade.${lane};`)}
        for (var round = 0; round < ${(BLOCK * across) / members}; round++) {
          let i = round * ${members / across} + member / ${across};
          let weights = ${weights}[team * ${BLOCK} + i];
          ${loads.join("\n")}
          ${cells((sum, lane, chunk) => `${sum} += weights.${lane} * entries${chunk};`)}
        }`,
      store: cells((sum, lane, chunk, row) => {
        const at = ["part", ...outer, `first + ${row}`, columnOf(chunk)];
        return `${sum} = ${fold}(${sum}) * fade.${lane};
          if (member < ${across} && first + ${row} < owned && ${columnOf(chunk)} < ${width}) { ${shader.setFour(into, at, sum)} }`;
      }),
    };
  }
}

/** Lists the kernel of a pass. */
export function runSweep(gpu: Recorder, attending: Attending, mask: View | undefined, sweep: Sweep): void {
  const [own, passing] = sweep.dots.score;
  const { span = lengthOf(passing) } = sweep;
  const batch = own.shape.slice(0, -2);
  const grid = [Math.ceil(lengthOf(passing) / span), ...batch, groupsFor(own) / sizeOf(batch)];
  gpu.launch(sizeOf(grid), BLOCK, (shader) => {
    shader.declare("fn is_hidden(a: vec4f) -> vec4<bool> { return bitcast<vec4u>(a) == vec4(0xff800000u); }");
    return new Writer(shader, sweep).body(attending, mask, grid, span);
  });
}
