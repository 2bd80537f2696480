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

/** Multiplies stacks of real matrices with equal batch axes, now. Floats are summed as doubles and integers wrap. */
export function matmulPlainly(a: View, b: View, output: View): void {
  const rowAxis = a.shape.length - 2;
  const columnAxis = a.shape.length - 1;
  const rows = a.shape[rowAxis];
  const depth = a.shape[columnAxis];
  const width = b.shape[columnAxis];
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
        if (a.dtype === "int32" || a.dtype === "int64") {
          for (let j = 0; j < width; j++) sums[j] = dotWhole(row, columns[j]);
        } else dotRows(row as Float64Array, columns as Float64Array[], sums as Float64Array);
        writeRun(output, target + i * output.steps[rowAxis], output.steps[columnAxis], width, sums);
      }
    },
  );
}
