// Every operator that a model may use.
import type { Operators } from "../operator.js";
import { ATTENTION } from "./attention.js";
import { CONTROL } from "./control.js";
import { CREATION } from "./creation.js";
import { DETECTION } from "./detection.js";
import { ELEMENTWISE } from "./elementwise.js";
import { INDEXING } from "./indexing.js";
import { LOSSES } from "./losses.js";
import { NORMALIZATION } from "./normalization.js";
import { PACKED_WEIGHTS } from "./packed-weights.js";
import { PRODUCTS } from "./products.js";
import { QUANTIZED } from "./quantized.js";
import { RECURRENT } from "./recurrent.js";
import { REDUCTIONS } from "./reductions.js";
import { RESAMPLING } from "./resampling.js";
import { RUNTIME_ATTENTION } from "./runtime-attention.js";
import { SEQUENCES } from "./sequences.js";
import { SHAPES } from "./shapes.js";
import { SIGNALS } from "./signals.js";
import { WINDOWS } from "./windows.js";

/** The rows by operator, with the domain in front where it is not ONNX's own. */
export const OPERATORS: Operators = {
  ...ATTENTION,
  ...CONTROL,
  ...CREATION,
  ...DETECTION,
  ...ELEMENTWISE,
  ...INDEXING,
  ...LOSSES,
  ...NORMALIZATION,
  ...PACKED_WEIGHTS,
  ...PRODUCTS,
  ...QUANTIZED,
  ...RECURRENT,
  ...REDUCTIONS,
  ...RESAMPLING,
  ...RUNTIME_ATTENTION,
  ...SEQUENCES,
  ...SHAPES,
  ...SIGNALS,
  ...WINDOWS,
};
