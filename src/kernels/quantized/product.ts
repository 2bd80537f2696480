// Products of floats with a quantized matrix.
import { DTYPES } from "../../core/dtype.js";
import { roundUp } from "../../core/shape.js";
import { narrowView, transposeView, type View } from "../../core/view.js";
import { kernelFor } from "../../engines/kernel-cache.js";
import { launch, temporary } from "../../engines/launch.js";
import { currentEngine } from "../../engines/select.js";
import { storedAs } from "../../language/ir.js";
import { evenPieces } from "../matmul/blocking.js";
import { leadOf, TILE_LINES } from "../matmul/lookahead.js";
import { matmulKernel } from "../matmul/matmul.js";
import { packedSize } from "../matmul/pack.js";
import { launchProduct } from "../matmul/plan.js";
import { copyOfStack, rowMajor } from "../matmul/stack.js";
import { dequantizeKernel, type Quantized } from "./convert.js";
import { Digits, roundRows } from "./digits.js";
import { type Format, keyOf, wordsInGroup } from "./format.js";
import { decoderOf } from "./pairs.js";
import { buildThin } from "./thin.js";
import { buildTiled, quantizedTile } from "./tiled.js";

/** Up to this many rows do not repay transposing the weights. */
const FEW_ROWS = 3;
/** From this many rows and weights on, a matrix unit repays rounding both factors to bfloat16. */
const [MATRIX_ROWS, MATRIX_WEIGHTS] = [64, 2 ** 16];
/** The most rows that pass one transposed panel. */
const MOST_ROWS = 512;
/** The words of a block of a thin product. */
const BLOCK_WORDS = 4096;
/** How many weights are held as floats at a time, for the product that has no kernel of its own. */
const SLICE_ENTRIES = 2 ** 22;

/** Writes `x` [rows, depth] times the transpose of the weights [columns, depth] to the row-major `y`. */
export function quantizedProductKernel(format: Format, x: View, { codes, scales }: Quantized, y: View): void {
  const { target } = currentEngine();
  const [[rows, depth], [columns, words]] = [x.shape, codes.shape];
  if (target.hasMatrixUnit && rows >= MATRIX_ROWS && depth * columns >= MATRIX_WEIGHTS && depth % 2 === 0) {
    const left = x.dtype === "bfloat16" ? rowMajor(x) : copyOfStack(x, "bfloat16");
    launchProduct([left, transposeView(codes), y], undefined, decoderOf(format, scales));
    return;
  }
  const digits = new Digits(target, format);
  const rounded = roundRows(digits, rowMajor(x), words);
  const types = { scales: storedAs(scales.dtype), y: storedAs(y.dtype) };
  const variant = `${keyOf(format)} ${types.scales} ${types.y}`;
  const [roundedStep, codesStep, scalesStep, yStep] = [rounded, codes, scales, y].map((view) => view.steps[0]);
  const operands = { rounded, codes, scales, y, roundedStep, codesStep, scalesStep, yStep, rows, columns, words };
  const work = (rows + 4) * depth * columns;
  if (rows <= FEW_ROWS) {
    const kernel = kernelFor("thin quantized product", "float32", variant, (k) => buildThin(k, digits, types));
    const blockColumns = roundUp(BLOCK_WORDS / words, TILE_LINES);
    const lead = leadOf(words, codesStep, DTYPES.int32.itemsize);
    const scalesLead = Math.ceil(lead / wordsInGroup(format));
    launch(kernel, Math.ceil(columns / blockColumns), work, operands, { blockColumns, lead, scalesLead });
    return;
  }
  const kernel = kernelFor("quantized product", "float32", variant, (k) => buildTiled(k, digits, types));
  const { height, vectors } = quantizedTile(target);
  const width = vectors * kernel.lanes;
  const [panels, groups] = [Math.ceil(columns / width), scales.shape[1]];
  const blockRows = evenPieces(rows, MOST_ROWS, height);
  launch(kernel, panels * Math.ceil(rows / blockRows), work, operands, {
    panels,
    groups,
    blockRows,
    planes: digits.planes * packedSize(words, width, width, kernel.lanes),
    panelScales: packedSize(groups, width, width, kernel.lanes),
  });
}

/** Writes `dy` [rows, columns] times the weights [columns, depth] to `dx`, through floats of the dtype of `dy`. */
export function quantizedGradientKernel(format: Format, dy: View, { codes, scales }: Quantized, dx: View): void {
  const [columns, depth] = [codes.shape[0], dx.shape[1]];
  const slice = Math.min(depth, roundUp(SLICE_ENTRIES / columns, Math.max(format.groupSize, 64)));
  const room = temporary(dy.dtype, [columns, slice]);
  for (let start = 0; start < depth; start += slice) {
    const length = Math.min(slice, depth - start);
    const [first, groups] = [start / format.groupSize, Math.ceil(length / format.groupSize)];
    const part = {
      codes: narrowView(codes, 1, first * wordsInGroup(format), groups * wordsInGroup(format)),
      scales: narrowView(scales, 1, first, groups),
    };
    const weights = narrowView(room, 1, 0, length);
    dequantizeKernel(format, part, weights);
    matmulKernel(dy, weights, [narrowView(dx, 1, start, length)]);
  }
}
