// Softmax and cross-entropy over the last axis, and their gradients: one kernel each.
import type { View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import type { Recorder } from "../recorder.js";
import { forEachRow, type Row } from "./rows.js";

function alongLastAxis(gpu: Recorder, { shape }: View, write: (row: Row) => string): void {
  forEachRow(gpu, shape.slice(0, -1), shape.slice(-1), write);
}

/** Defines `largest`, and `total`, the sum of eˣ over e to the largest. */
const totalOf = (row: Row, x: View): string =>
  `${row.largest(x)} ${row.sums({ total: `decay(${row.load(x)} - largest)` })}`;

/** The kernel of `softmax`, or of its logarithm. */
export const softmax =
  (isLog: boolean) =>
  (gpu: Recorder, { inputs: [x], outputs: [y] }: Call): void =>
    alongLastAxis(gpu, x, (row) => {
      const shifted = `${row.load(x)} - largest`;
      return `${totalOf(row, x)}
        let share = ${isLog ? "f32_log(total, 0)" : "1 / total"};
        ${row.pass(row.store(y, isLog ? `${shifted} - share` : `decay(${shifted}) * share`))}`;
    });

/** The kernel of their gradients, which follow from the result. */
export const softmaxGradient =
  (isLog: boolean) =>
  (gpu: Recorder, { inputs: [dy, y], outputs: [dx] }: Call): void =>
    alongLastAxis(gpu, y, (row) => {
      const [slope, result] = [row.load(dy), row.load(y)];
      return `${row.sums({ total: isLog ? slope : `${slope} * ${result}` })}
        ${row.pass(row.store(dx, isLog ? `${slope} - decay(${result}) * total` : `(${slope} - total) * ${result}`))}`;
    });

/** Writes each row's loss, and two numbers for the gradient: its largest entry, and 1 over its total. */
export function crossEntropy(gpu: Recorder, { inputs: [x, labels], outputs: [losses, statistics] }: Call): void {
  alongLastAxis(gpu, x, (row) => {
    const { shader, indices } = row;
    const chosen = shader.at(x, [...indices, shader.at(labels, indices)]);
    return `${totalOf(row, x)} ${row.once(`
      ${shader.set(losses, indices, `f32_log(total, 0) - (${chosen} - largest)`)}
      ${shader.set(statistics, [...indices, "0"], "largest")}
      ${shader.set(statistics, [...indices, "1"], "1 / total")}`)}`;
  });
}

/** The kernel of its gradient. */
export function crossEntropyGradient(
  gpu: Recorder,
  { inputs: [dy, x, labels, statistics], outputs: [dx] }: Call,
): void {
  const [rows, columns] = x.shape;
  gpu.forEach([rows, Math.ceil(columns / 4)], (shader, [row, vector]) => {
    const [largest, share] = ["0", "1"].map((i) => shader.at(statistics, [row, i]));
    return `let column = 4 * ${vector};
      let shares = decay(${shader.four(x, [row, "column"])} - ${largest}) * ${share};
      let isChosen = column + vec4(0, 1, 2, 3) == vec4(${shader.at(labels, [row])});
      ${shader.setFour(dx, [row, "column"], `(shares - vec4f(isChosen)) * ${shader.at(dy, [row])}`)}`;
  });
}
