// Convolution and its two gradients as products, whose factors are read straight from the images. An item of each
// product is a group, and the places of all images make one axis.
import { type Shape, sizeOf } from "../../core/shape.js";
import { relayout, type View } from "../../core/view.js";
import { type Call, distribute } from "../../dispatch/primitive.js";
import { copying } from "../../formulas/mapping.js";
import type { Convolution } from "../../kernels/windows/window.js";
import type { BackwardParams, FusedOps } from "../../primitives/catalog.js";
import type { Recorder } from "../recorder.js";
import { writeFormula } from "../wgsl/formula.js";
import type { Shader } from "../wgsl/shader.js";
import { multiply } from "./products/multiply.js";
import type { Factor } from "./products/product.js";
import { reduce } from "./reduce.js";
import { pixelUnder, placeOver } from "./windows.js";

/** The shape of some images without their channels. */
const spotsOf = ({ shape }: View): Shape => shape.toSpliced(1, 1);

/** The number among all channels of one that has this index in the item's group. */
const inGroup = (shader: Shader, { groups }: Convolution, channels: number, index: string): string =>
  `item * ${shader.int(channels / groups)} + ${index}`;

/** Defines the `image` and the `spot` in it that a position among the spots of all images has. */
const atSpot = (shader: Shader, images: View, position: string): string =>
  `${shader.unravel(position, spotsOf(images), "spot")[1]} let image = spot0; let spot = vec2(spot1, spot2);`;

/** Defines the `channel` and the `tap` that a position among the taps of all channels has. */
const atTap = ({ size: [rows, columns] }: Convolution, position: string): string =>
  `let channel = ${position} / ${rows * columns};
  let tap = vec2(${position} / ${columns} % ${rows}, ${position} % ${columns});`;

/** The entry of some images for `image` and a channel of the item's group. */
const entryOf = (shader: Shader, convolution: Convolution, images: View, channel: string, spot: string): string[] => [
  "image",
  inGroup(shader, convolution, images.shape[1], channel),
  `${spot}.x`,
  `${spot}.y`,
];

/** The entry of the filters for `tap`, and a filter and a channel of the item's group. */
const tapOf = (shader: Shader, convolution: Convolution, weight: View, filter: string, channel: string): string[] => [
  inGroup(shader, convolution, weight.shape[0], filter),
  channel,
  "tap.x",
  "tap.y",
];

/** What the windows see of `x`: along one axis are their taps, and along the other the places of `y`. */
function patchesOf(convolution: Convolution, x: View, y: View, areTapsAlongDepth: boolean): Factor {
  const [taps, places] = areTapsAlongDepth ? ["p", "line"] : ["line", "p"];
  return {
    isAlongDepth: !areTapsAlongDepth,
    entry: (shader) => `${atTap(convolution, taps)} ${atSpot(shader, y, places)}
      ${pixelUnder(shader, convolution, "spot", "tap", x.shape.slice(2))}
      return select(0, ${shader.at(x, entryOf(shader, convolution, x, "channel", "pixel"))}, isInside);`,
  };
}

/** What is done to the sums on their way to some images. */
interface Output {
  readonly outputs: readonly View[];
  readonly bias?: View;
  readonly epilogue?: FusedOps["convolution"]["epilogue"];
  readonly extras?: readonly View[];
}

/** A product whose rows are the channels of the outputs, and whose columns are their spots. */
function intoImages(
  gpu: Recorder,
  convolution: Convolution,
  left: Factor,
  right: Factor,
  depth: number,
  to: Output,
): void {
  const { outputs, bias, epilogue = copying("float32"), extras = [] } = to;
  const [y] = outputs;
  const items = convolution.groups;
  const finish = (shader: Shader): string => {
    const indices = entryOf(shader, convolution, y, "row", "spot");
    const sum = bias ? `sum + ${shader.at(bias, [indices[1]])}` : "sum";
    return atSpot(shader, y, "column") + writeFormula(shader, epilogue, [sum, ...extras], outputs, indices);
  };
  multiply(gpu, {
    type: "f32",
    items,
    rows: y.shape[1] / items,
    columns: sizeOf(spotsOf(y)),
    depth,
    left,
    right,
    finish,
  });
}

function convolve(gpu: Recorder, convolution: Convolution, x: View, weight: View, to: Output): void {
  const filters: Factor = {
    isAlongDepth: true,
    entry: (shader) =>
      `${atTap(convolution, "p")} return ${shader.at(weight, tapOf(shader, convolution, weight, "line", "channel"))};`,
  };
  const patches = patchesOf(convolution, x, to.outputs[0], true);
  intoImages(gpu, convolution, filters, patches, sizeOf(weight.shape.slice(1)), to);
}

/** The adjoint: each pixel collects from the places whose windows see it. */
function spreadBack(gpu: Recorder, convolution: Convolution, dy: View, weight: View, to: Output): void {
  const filters: Factor = {
    isAlongDepth: true,
    entry: (shader) =>
      `${atTap(convolution, "p")} return ${shader.at(weight, tapOf(shader, convolution, weight, "channel", "line"))};`,
  };
  const slopes: Factor = {
    isAlongDepth: false,
    entry: (shader) => `${atTap(convolution, "p")} ${atSpot(shader, to.outputs[0], "line")}
      ${placeOver(shader, convolution, "spot", "tap", dy.shape.slice(2))}
      return select(0, ${shader.at(dy, entryOf(shader, convolution, dy, "channel", "place"))}, isInside);`,
  };
  intoImages(gpu, convolution, filters, slopes, (dy.shape[1] / convolution.groups) * sizeOf(convolution.size), to);
}

function weightGradient(gpu: Recorder, convolution: Convolution, dy: View, x: View, dWeight: View): void {
  const { groups } = convolution;
  const [rows, columns] = [dWeight.shape[0] / groups, sizeOf(dWeight.shape.slice(1))];
  const matrices = relayout(dWeight, [groups, rows, columns], [rows * columns, columns, 1]);
  multiply(gpu, {
    type: "f32",
    items: groups,
    rows,
    columns,
    depth: sizeOf(spotsOf(dy)),
    left: {
      isAlongDepth: true,
      entry: (shader) =>
        `${atSpot(shader, dy, "p")} return ${shader.at(dy, entryOf(shader, convolution, dy, "line", "spot"))};`,
    },
    right: patchesOf(convolution, x, dy, false),
    finish: (shader) => shader.set(matrices, ["item", "row", "column"], "sum"),
  });
}

/** The forward kernel. */
export function convolution(gpu: Recorder, { inputs, outputs, params }: Call<FusedOps["convolution"]>): void {
  const [x, weight, ...extras] = inputs;
  const bias = params.hasBias ? extras.shift() : undefined;
  convolve(gpu, params, x, weight, { outputs, bias, epilogue: params.epilogue, extras });
}

/** The backward kernels. */
export function convolutionGradient(
  gpu: Recorder,
  { inputs: [dy, x, weight], outputs, params: { params, wanted } }: Call<BackwardParams<Convolution>>,
): void {
  const [dx, dWeight, dBias] = distribute(wanted, outputs);
  if (dx) spreadBack(gpu, params, dy, weight, { outputs: [dx] });
  if (dWeight) weightGradient(gpu, params, dy, x, dWeight);
  if (dBias) reduce(gpu, { kind: "sum", axes: [0, 2, 3] }, [dy], dBias);
}

/** The forward kernel of the transposed convolution. */
export function transposedConvolution(
  gpu: Recorder,
  { inputs: [x, weight, bias], outputs, params }: Call<Convolution>,
): void {
  spreadBack(gpu, params, x, weight, { outputs, bias });
}

/** Its backward kernels. */
export function transposedConvolutionGradient(
  gpu: Recorder,
  { inputs: [dy, x, weight], outputs, params: { params, wanted } }: Call<BackwardParams<Convolution>>,
): void {
  const [dx, dWeight, dBias] = distribute(wanted, outputs);
  if (dx) convolve(gpu, params, dy, weight, { outputs: [dx] });
  if (dWeight) weightGradient(gpu, params, x, dy, dWeight);
  if (dBias) reduce(gpu, { kind: "sum", axes: [0, 2, 3] }, [dy], dBias);
}
