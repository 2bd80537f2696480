// Finding the entries of a matrix inside a kernel.
import { range } from "../../core/shape.js";
import type { IntLike, Pointer, Vector } from "../../language/values.js";

/** A matrix inside a kernel. A step given as the number 1 promises neighbours, which makes for better code. */
export interface MatrixPointer {
  readonly start: Pointer;
  readonly rowStep: IntLike;
  readonly columnStep: IntLike;
}

/** `index × step`, folded where either is known to be trivial. */
export function times(index: IntLike, step: IntLike): IntLike {
  if (typeof index !== "number") return step === 1 ? index : index.mul(step);
  if (typeof step === "number") return index * step;
  return index === 0 ? 0 : times(step, index);
}

/** The part of a matrix from an entry on. */
export const shifted = (matrix: MatrixPointer, row: IntLike, column: IntLike): MatrixPointer => ({
  ...matrix,
  start: matrix.start.at(times(row, matrix.rowStep)).at(times(column, matrix.columnStep)),
});

/** The same entries with rows and columns exchanged. */
export const flipped = ({ start, rowStep, columnStep }: MatrixPointer): MatrixPointer => ({
  start,
  rowStep: columnStep,
  columnStep: rowStep,
});

/** Places in several lines of a matrix. */
export interface Cursor {
  line(line: number): Pointer;
  /** Moves one step along the lines. */
  next(): void;
  /** Must end each pass of a loop that called `next`. */
  settle(): void;
}

/** A cursor over lines that are evenly spaced. */
interface EvenCursor extends Cursor {
  /** Loads a vector from each line, whose elements are neighbours, and moves past it. */
  takeVectors(lanes: number): Vector[];
}

/** Pointers to `count` lines that move together. Where the distance between lines is known they share a register. */
export function cursor(start: Pointer, count: number, lineStep: IntLike, step: IntLike): EvenCursor {
  const shared = typeof lineStep === "number";
  const pointers = range(shared ? 1 : count).map((line) => start.at(times(line, lineStep)).variable());
  // A known step waits here, as a displacement, until `settle`.
  let ahead = 0;
  return {
    line: (line: number): Pointer => (shared ? pointers[0].at(line * lineStep) : pointers[line]).at(ahead),
    next(): void {
      if (typeof step === "number") ahead += step;
      else for (const pointer of pointers) pointer.advance(step);
    },
    takeVectors: (lanes) =>
      pointers.flatMap((pointer) => {
        const vectors = range(shared ? count : 1).map((line) => pointer.at(times(line, lineStep)).at(ahead).load());
        pointer.advance(lanes);
        return vectors;
      }),
    settle(): void {
      if (ahead !== 0) for (const pointer of pointers) pointer.advance(ahead);
      ahead = 0;
    },
  };
}
