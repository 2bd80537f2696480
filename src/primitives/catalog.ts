// Every primitive by name, with the parameters that a device may read. A primitive can be defined only under a name
// from here, and the GPU's table of kernels must have a row for each one that computes.
import type { Shape, Spec } from "../core/shape.js";
import type { Partition, Stretch } from "../core/slicing.js";
import type { Device } from "../core/storage.js";
import type { Mapping } from "../formulas/mapping.js";
import type { Attending } from "../kernels/attention/attention.js";
import type { IndexRange } from "../kernels/plain/indexing.js";
import type { Format } from "../kernels/quantized/format.js";
import type { ReduceParams } from "../kernels/reduce.js";
import type { Normalization } from "../kernels/rows/normalize.js";
import type { Scan } from "../kernels/scan.js";
import type { Selection } from "../kernels/selection.js";
import type { Ordering } from "../kernels/sort/sort.js";
import type { Pooling } from "../kernels/windows/pooling.js";
import type { Convolution } from "../kernels/windows/window.js";
import type { Demand, Effect } from "./effects.js";
import type { MatmulParams } from "./matmul.js";
import type { Mosaic } from "./mosaic.js";
import type { Dequantization } from "./quantized.js";
import type { Embedding } from "./slices.js";

/** The primitives that give other layouts of a tensor. */
export type ViewName =
  | "reshape"
  | "transpose"
  | "broadcastTo"
  | "slice"
  | "split"
  | "windows"
  | "detach"
  /** In `ops` and `compile`: a value that `set` takes, and a result whose graph a compiled function let go. */
  | "written"
  | "compiled function"
  /** In `libraries`: the history of an `Op`'s result, and the guard on a named tensor's padding. */
  | "op"
  | "padding";

/** The primitives of this folder that have a kernel. */
export interface Kernels {
  map: Mapping;
  reduce: ReduceParams;
  argReduce: { readonly kind: "max" | "min"; readonly axis: number };

  matmul: MatmulParams;
  dequantize: Dequantization;
  correlate: null;

  concatenate: Partition;
  mosaic: Mosaic;
  embed: Embedding;
  embedAll: { readonly shape: Shape; readonly places: readonly (readonly Stretch[])[] };

  checkIndices: IndexRange;
  gather: { readonly axis: number };
  scatter: { readonly axis: number; readonly kind: "sum" | "max" };
  pick: Selection;
  replace: { readonly selection: Selection; readonly isInPlace: boolean };

  /** On the CPU, a mapping may turn the places into other numbers. */
  iota: { readonly length: number; readonly device: Device; readonly mapping?: Mapping };
  cumsum: { readonly axis: number; readonly backward: boolean };
  scan: Scan;

  argsort: Ordering;
  sort: Ordering;
  topk: Ordering & { readonly count: number };
  searchsorted: { readonly side: "left" | "right" };

  effect: Effect;
  check: Demand;
  random: { readonly shape: Shape };
}

/** The primitives that have a kernel for the CPU alone. */
export type CpuKernelName =
  | "quantize"
  | "pack filters"
  | "packed convolution"
  | "channelwise pooling"
  | "choice"
  | "fft"
  | "solve"
  | "det"
  | "slogdet"
  | "adjugate"
  | "cholesky"
  | "qr"
  | "eigh"
  | "svd"
  | "pinv"
  | "resample"
  | "inv"
  | "lu"
  | "orthogonal complement"
  | "eig"
  | "svdvals"
  | "lstsq"
  | "expm"
  | "gamma variate"
  | "gamma variate's slope"
  | "Poisson variate"
  | "binomial variate";

/** The fused ops, each of which is defined beside its public function. */
export interface FusedOps {
  softmax: null;
  logSoftmax: null;
  crossEntropy: null;

  normalize: Normalization;

  attention: Attending;
  quantizedLinear: Format;

  convolution: Convolution & { readonly hasBias: boolean; readonly epilogue?: Mapping };
  "transposed convolution": Convolution;
  pooling: Pooling;
}

/** The primitives that hold graphs, in `graph/control`. */
export type GraphName = "compiled function" | "scan" | "whileLoop" | "cond";

/** The parameters of the primitive that runs a fused op's backward kernel. */
export interface BackwardParams<Params> {
  readonly params: Params;
  /** The shape and dtype of each input that needs a gradient. */
  readonly wanted: readonly (Spec | null)[];
}

/** Each fused op has a second primitive, for its backward kernel. */
export type FusedGradients = { [Name in keyof FusedOps as `${Name} gradient`]: BackwardParams<FusedOps[Name]> };

/** All that a GPU may have a kernel for. */
export type DeviceCatalog = Kernels & FusedOps & FusedGradients;
