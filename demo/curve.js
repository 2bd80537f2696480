import { svg } from "./svg.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [44, 590, 10, 232];
const [HIGHEST, LOWEST] = [3, 0.02];

/** Draws the loss of each step on a logarithmic scale, with its running mean. */
export function drawCurve(target, losses, total) {
  const x = (step) => LEFT + ((RIGHT - LEFT) * step) / total;
  const y = (loss) =>
    TOP + (BOTTOM - TOP) * Math.min(Math.max(Math.log(loss / HIGHEST) / Math.log(LOWEST / HIGHEST), 0), 1);
  const line = (values, kind) =>
    svg("polyline", { class: kind, points: values.map((value, step) => `${x(step)},${y(value)}`).join(" ") });
  const means = [];
  for (const [step, loss] of losses.entries())
    means.push(step > 0 ? means[step - 1] + (loss - means[step - 1]) / Math.min(1 + step / 8, 20) : loss);
  target.replaceChildren(
    ...[2, 1, 0.5, 0.2, 0.1, 0.05].flatMap((loss) => [
      svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(loss), y2: y(loss) }),
      svg("text", { x: LEFT - 8, y: y(loss) + 4, "text-anchor": "end" }, `${loss}`),
    ]),
    svg("text", { x: LEFT, y: BOTTOM + 20 }, "loss by step"),
    svg("text", { x: RIGHT, y: BOTTOM + 20, "text-anchor": "end" }, `${total}`),
    line(losses, "raw"),
    line(means, "mean"),
  );
}
