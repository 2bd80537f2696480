import { isInexact, isLaneType, type NumberArray } from "../../core/dtype.js";
import { forEachPosition, type View } from "../../core/view.js";
import { makeRun, type Run, readRun, writeRun } from "./runs.js";

function dotRows(row: Float64Array, columns: readonly Float64Array[], sums: Float64Array): void {
  const last = columns.length - 1;
  // Four columns at a time, so that the additions overlap.
  for (let j = 0; j <= last; j += 4) {
    const a = columns[j];
    const b = columns[Math.min(j + 1, last)];
    const c = columns[Math.min(j + 2, last)];
    const d = columns[Math.min(j + 3, last)];
    let [first, second, third, fourth] = [0, 0, 0, 0];
    for (let i = 0; i < row.length; i++) {
      const factor = row[i];
      first += factor * a[i];
      second += factor * b[i];
      third += factor * c[i];
      fourth += factor * d[i];
    }
    [sums[j], sums[j + 1], sums[j + 2], sums[j + 3]] = [first, second, third, fourth];
  }
}

function dotWhole(row: Run, column: Run): number | bigint {
  if (row instanceof BigInt64Array) return row.reduce((sum, factor, i) => sum + factor * (column[i] as bigint), 0n);
  return row.reduce((sum, factor, i) => (sum + Math.imul(factor, column[i] as number)) | 0, 0);
}

/** Below this many multiply-adds, making runs would take longer than the sums. */
const LEAST_FOR_RUNS = 512;

function multiplyInPlace(a: View, b: View, output: View): void {
  const [left, right, sums] = [a.storage.array as NumberArray, b.storage.array as NumberArray, output.storage.array];
  const [rows, depth, width] = [a.shape[0], a.shape[1], b.shape[1]];
  const [leftStep, rightStep] = [a.steps[1], b.steps[0]];
  for (let i = 0; i < rows; i++) {
    for (let j = 0; j < width; j++) {
      const row = a.offset + i * a.steps[0];
      const column = b.offset + j * b.steps[1];
      let sum = 0;
      for (let p = 0; p < depth; p++) sum += left[row + p * leftStep] * right[column + p * rightStep];
      sums[output.offset + i * output.steps[0] + j * output.steps[1]] = sum;
    }
  }
}

/** Multiplies stacks of real matrices with equal batch axes, now. Floats are summed as doubles and integers wrap. */
export function matmulPlainly(a: View, b: View, output: View): void {
  const rowAxis = a.shape.length - 2;
  const columnAxis = a.shape.length - 1;
  const rows = a.shape[rowAxis];
  const depth = a.shape[columnAxis];
  const width = b.shape[columnAxis];
  const holdNumbers = isLaneType(a.dtype) && isLaneType(b.dtype) && isLaneType(output.dtype);
  if (rowAxis === 0 && holdNumbers && rows * depth * width < LEAST_FOR_RUNS) {
    multiplyInPlace(a, b, output);
    return;
  }
  const row = makeRun(a.dtype, depth);
  const columns = Array.from({ length: width }, () => makeRun(a.dtype, depth));
  const sums = makeRun(a.dtype, width + 3);
  const steps = [a.steps, b.steps, output.steps];
  forEachPosition(
    output.shape.slice(0, rowAxis),
    steps,
    [a.offset, b.offset, output.offset],
    ([left, right, target]) => {
      for (let j = 0; j < width; j++) readRun(b, right + j * b.steps[columnAxis], b.steps[rowAxis], depth, columns[j]);
      for (let i = 0; i < rows; i++) {
        readRun(a, left + i * a.steps[rowAxis], a.steps[columnAxis], depth, row);
        if (!isInexact(a.dtype)) {
          for (let j = 0; j < width; j++) sums[j] = dotWhole(row, columns[j]);
        } else dotRows(row as Float64Array, columns as Float64Array[], sums as Float64Array);
        writeRun(output, target + i * output.steps[rowAxis], output.steps[columnAxis], width, sums);
      }
    },
  );
}
