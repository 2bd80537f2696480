import { svg } from "../dom.js";

const [HIGHEST, LOWEST] = [3, 0.02];

/** Draws the loss of each step on a logarithmic scale, with its running mean. */
export function drawCurve(target: SVGSVGElement, losses: readonly number[], total?: number): void {
  const [left, right, top, bottom] = [36, target.clientWidth - 2, 6, target.clientHeight - 24];
  const x = (step: number) => left + ((right - left) * step) / (total ?? 1);
  const y = (loss: number) =>
    top + (bottom - top) * Math.min(Math.max(Math.log(loss / HIGHEST) / Math.log(LOWEST / HIGHEST), 0), 1);
  const line = (values: readonly number[], kind: string) =>
    svg("polyline", { class: kind, points: values.map((value, step) => `${x(step)},${y(value)}`).join(" ") });
  const means: number[] = [];
  for (const [step, loss] of losses.entries()) {
    means.push(step > 0 ? means[step - 1] + (loss - means[step - 1]) / Math.min(1 + step / 8, 20) : loss);
  }
  target.replaceChildren(
    ...[2, 1, 0.5, 0.2, 0.1, 0.05].flatMap((loss) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(loss), y2: y(loss) }),
      svg("text", { x: left - 8, y: y(loss) + 4, "text-anchor": "end" }, `${loss}`),
    ]),
    svg("text", { x: left, y: bottom + 18 }, "loss by step"),
    svg("text", { x: right, y: bottom + 18, "text-anchor": "end" }, `${total ?? ""}`),
    line(losses, "raw"),
    line(means, "mean"),
  );
}
