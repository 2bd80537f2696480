// Stacks of small real matrices, with a matrix in each lane of a vector. No arithmetic crosses lanes, so the code reads
// like that for one matrix. A kernel takes no care over rare cases: it marks them, for the general code to do again.
import { roundUp, sizeOf } from "../../../../core/shape.js";
import { coalesce, type View } from "../../../../core/view.js";
import { kernelFor } from "../../../../engines/kernel-cache.js";
import { launch, temporary } from "../../../../engines/launch.js";
import { contiguousView } from "../../../../kernels/map.js";
import { repaysKernel } from "../../../../kernels/stream/choice.js";
import type { KernelBuilder } from "../../../../language/builder.js";
import type { Int, IntLike, Mask, Pointer, Vector } from "../../../../language/values.js";

/** A vector's worth of matrices with more entries than this, over all operands, would leave the core's own cache. */
const MOST_ENTRIES = 2 ** 15;
/** Below this, even one matrix is done sooner here than by the many launches of the general code. */
const MOST_ENTRIES_ALONE = 2 ** 13;
const LEAST_MATRICES = 4;
/** About how many entries a block takes. */
const BLOCK_ENTRIES = 2 ** 12;

/** A row-major matrix of vectors, in local memory. */
export class LaneMatrix {
  constructor(
    private readonly k: KernelBuilder,
    private readonly name: string,
    readonly rows: Int,
    readonly columns: Int,
  ) {}

  at(row: IntLike, column: IntLike): Pointer {
    return this.k.local(this.name).at(this.columns.mul(row).add(column).mul(this.k.lanes));
  }

  /** Emits `body` for each column from `start` on, with that entry of two rows. */
  alongRows(first: IntLike, second: IntLike, start: IntLike, body: (a: Pointer, b: Pointer) => void): void {
    const { k } = this;
    const [a, b] = [first, second].map((row) => this.at(row, start).variable());
    k.for(start, this.columns, 1, () => {
      body(a, b);
      a.advance(k.lanes);
      b.advance(k.lanes);
    });
  }

  /** Takes a multiple of one row off another, from a column on. */
  subtractMultiple(target: IntLike, factor: Vector, source: IntLike, start: IntLike): void {
    this.alongRows(target, source, start, (a, b) => a.store(factor.negMulAdd(b.load(), a.load())));
  }
}

/** The operands of a kernel, inputs first, as the code for one vector of matrices sees them. */
export class Lanes {
  constructor(
    readonly k: KernelBuilder,
    private readonly first: Int,
    private readonly count: Int,
  ) {}

  rows(operand: number): Int {
    return this.k.int("rows", operand);
  }

  columns(operand: number): Int {
    return this.k.int("columns", operand);
  }

  /** Working memory with as many entries as all the operands together. */
  scratch(name: "work" | "spare", rows: Int, columns: Int): LaneMatrix {
    return new LaneMatrix(this.k, name, rows, columns);
  }

  /** Gives `take` each entry of an input. */
  read(operand: number, take: (row: Int, column: Int, entry: Vector) => void): void {
    this.each("input", operand, (i, j, place, step) => take(i, j, place.loadStrided(step, this.count)));
  }

  /** Fills an output with what `give` returns for each entry. */
  write(operand: number, give: (row: Int, column: Int) => Vector): void {
    this.each("output", operand, (i, j, place, step) => place.storeStrided(step, give(i, j), this.count));
  }

  private each(
    access: "input" | "output",
    operand: number,
    visit: (i: Int, j: Int, place: Pointer, step: Int) => void,
  ): void {
    const { k } = this;
    const step = k.int("stackSteps", operand);
    const start = k[access]("operands", "float64", operand).at(this.first.mul(step));
    k.for(0, this.rows(operand), 1, (i) => {
      const place = start.at(i.mul(k.int("rowSteps", operand))).variable();
      k.for(0, this.columns(operand), 1, (j) => {
        visit(i, j, place, step);
        place.advance(k.int("columnSteps", operand));
      });
    });
  }
}

/** A kernel for such stacks. */
export interface Lanewise {
  /** Spells out all that `build` depends on. */
  readonly key: string;
  /** Returns where the result can be trusted. */
  build(lanes: Lanes): Mask;
}

/** Whether float64 operands, the first of which is a matrix or a stack of them, suit such a kernel. */
export function suitsLanes(operands: readonly View[]): boolean {
  const [{ shape, dtype }] = operands;
  if (dtype !== "float64") return false;
  const count = sizeOf(shape.slice(0, -2));
  const sizes = operands.map((view) => sizeOf(view.shape));
  const total = sizes.reduce((a, b) => a + b);
  const most = count < LEAST_MATRICES ? MOST_ENTRIES_ALONE : MOST_ENTRIES;
  return !sizes.includes(0) && total <= most * count && repaysKernel(total / 2);
}

/** Runs the kernel. Returns a vector with a 1 for each matrix that must be done again. */
export function runLanewise({ key, build }: Lanewise, inputs: readonly View[], outputs: readonly View[]): View {
  const rank = inputs[0].shape.length - 2;
  const batch = inputs[0].shape.slice(0, rank);
  const walkOf = (view: View) => coalesce(batch, [view.steps]);
  const operands = [...inputs.map((view) => (walkOf(view).shape.length > 1 ? contiguousView(view) : view)), ...outputs];
  const count = sizeOf(batch);
  const doubts = temporary("uint8", [count]);
  const kernel = kernelFor("lanewise", "float64", key, (k) => {
    const start = k.block().mul(k.int("perBlock"));
    const end = start.add(k.int("perBlock")).min(k.int("count"));
    k.for(start, end, k.lanes, (first) => {
      const filled = end.sub(first).min(k.lanes);
      k.output("doubts", "uint8")
        .at(first)
        .store(build(new Lanes(k, first, filled)).select(0, 1), filled);
    });
  });
  const entries = operands.reduce((total, { shape }) => total + sizeOf(shape.slice(rank)), 0);
  const perBlock = roundUp(BLOCK_ENTRIES / entries, kernel.lanes);
  launch(kernel, Math.ceil(count / perBlock), count * entries * (8 + inputs[0].shape[rank]), {
    operands,
    doubts,
    count,
    perBlock,
    work: entries * kernel.lanes,
    spare: entries * kernel.lanes,
    stackSteps: operands.map((view) => walkOf(view).steps[0][0]),
    rows: operands.map(({ shape }) => shape[rank] ?? 1),
    columns: operands.map(({ shape }) => shape[rank + 1] ?? 1),
    rowSteps: operands.map(({ steps }) => steps[rank] ?? 0),
    columnSteps: operands.map(({ steps }) => steps[rank + 1] ?? 0),
  });
  return doubts;
}
