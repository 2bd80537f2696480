// Pooling and its gradient: a thread for each result. The gradient of a maximum needs the number of its winning tap.
import type { View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import type { Pooling } from "../../kernels/windows/pooling.js";
import type { BackwardParams } from "../../primitives/catalog.js";
import type { Recorder } from "../recorder.js";
import { pixelUnder, placeOver } from "./windows.js";

/** Runs statements for each tap. They see `tap`, and its `number`. */
const eachTap = ({ size: [rows, columns] }: Pooling, statements: string): string =>
  `for (var number = 0; number < ${rows * columns}; number++) {
    let tap = vec2(number / ${columns}, number % ${columns});
    ${statements}
  }`;

/** The first of equal entries wins, and a NaN beats any number. */
function pool(gpu: Recorder, params: Pooling, x: View, y: View | undefined, winners: View | undefined): void {
  const isMax = params.kind === "max";
  gpu.forEach(((y ?? winners) as View).shape, (shader, indices) => {
    const [image, channel, ...place] = indices;
    const fold = isMax
      ? "if (winner < 0 || (!is_nan(result) && (is_nan(entry) || entry > result))) { result = entry; winner = number; }"
      : "result += entry;";
    const tapping = `${pixelUnder(shader, params, `vec2(${place})`, "tap", x.shape.slice(2))}
      let entry = ${shader.at(x, [image, channel, "pixel.x", "pixel.y"])};
      if (isInside) { ${fold} }`;
    return `var result = ${isMax ? "-infinity()" : "0.0"};
      var winner = -1;
      ${eachTap(params, tapping)}
      ${y ? shader.set(y, indices, "result") : ""}
      ${winners ? shader.set(winners, indices, "f32(winner)") : ""}`;
  });
}

/** The forward kernel. */
export function pooling(gpu: Recorder, { inputs: [x], outputs: [y, winners], params }: Call<Pooling>): void {
  pool(gpu, params, x, y, winners);
}

/** The backward kernel. Each pixel collects from the windows that it lies in, so no two threads add to one. */
export function poolingGradient(
  gpu: Recorder,
  { inputs: [dy, x, kept], outputs: [dx], params: { params } }: Call<BackwardParams<Pooling>>,
): void {
  const winners = params.kind === "max" ? (kept ?? gpu.temporary("float32", dy.shape)) : undefined;
  if (winners !== kept) pool(gpu, params, x, undefined, winners);
  gpu.forEach(dx.shape, (shader, indices) => {
    const [image, channel, ...pixel] = indices;
    const at = [image, channel, "place.x", "place.y"];
    const hasWon = winners ? `i32(${shader.at(winners, at)}) == number` : "true";
    const tapping = `${placeOver(shader, params, `vec2(${pixel})`, "tap", dy.shape.slice(2))}
      if (isInside && ${hasWon}) { total += ${shader.at(dy, at)}; }`;
    return `var total = 0.0; ${eachTap(params, tapping)} ${shader.set(dx, indices, "total")}`;
  });
}
