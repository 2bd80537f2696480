// What the benchmark measures.
import type { ContestantName } from "./contestant.js";
import { SIZES } from "./sizes.js";
import type { Settings } from "./workloads.js";

/** How Pullback runs a workload. */
export type Mode = "eager" | "compiled";

/** A line of a table. */
export interface Row {
  readonly label: string;
  readonly workload: string;
  readonly options: Partial<Settings>;
  /** Other sizes, against which our time for each operation is given. */
  readonly beside?: Partial<Settings>;
  /** In place of the suite's. */
  readonly modes?: readonly Mode[];
}

/** A table. */
export interface Suite {
  readonly ours: ContestantName;
  readonly modes: readonly Mode[];
  readonly peers: readonly ContestantName[];
  readonly rows: readonly Row[];
  /** In place of the time. */
  readonly measure?: "megabytes";
  /** Whether it gives what a step costs the host of a GPU. */
  readonly showsCosts?: boolean;
}

/** Multiply-adds or elements, by which neighbouring sizes are compared. */
export const WORK: Readonly<Record<string, (sizes: Settings) => number>> = {
  matmul: ({ size }) => size ** 3,
  chain: ({ size }) => size,
  softmax: ({ rows, columns }) => rows * columns,
  mlp: ({ batch, width }) => batch * width * (2 * 784 + 1.5 * width + 15),
  cnn: ({ batch, channels }) => batch * channels * (2 * 676 * 9 + 3 * 121 * 18 * channels + 1500),
  gpt: ({ batch, width, layers }) => batch * width * (layers * (12 * width + 64) + 65),
};

const USUAL_SIZES: Readonly<Record<string, Partial<Settings>>> = SIZES;
const row = (label: string, workload: string, changes: Partial<Settings> = {}): Row => ({
  label,
  workload,
  options: { ...USUAL_SIZES[workload], ...changes },
});
const neighbour = (label: string, workload: string, changes: Partial<Settings>): Row => ({
  ...row(label, workload, changes),
  beside: USUAL_SIZES[workload],
});
const BOTH = { ours: "native", modes: ["eager", "compiled"], peers: ["python"] } as const;
const EAGER = { ...BOTH, modes: ["eager"] } as const;
const TRAINING = ["mlp", "cnn", "gpt"];

/** By name. The first two run by default. */
export const SUITES: Readonly<Record<string, Suite>> = {
  pytorch: {
    ...BOTH,
    rows: [
      ...TRAINING.map((name) => row(name, name)),
      row("chain", "chain"),
      row("softmax", "softmax"),
      row("matmul32", "matmul"),
      row("matmul64", "matmul", { dtype: "float64" }),
      { ...row("tiny", "tiny"), modes: ["eager"] },
    ],
  },
  wasm: {
    ours: "wasm",
    modes: ["compiled"],
    peers: ["jax", "tfjs"],
    rows: [row("matmul32", "matmul"), ...["chain", "mlp"].map((name) => row(name, name)), row("softmax", "softmax")],
  },
  neighbours: {
    ...BOTH,
    rows: [
      neighbour("matmul32, 1000", "matmul", { size: 1000 }),
      neighbour("matmul32, 1025", "matmul", { size: 1025 }),
      neighbour("matmul32, transposed", "matmul", { transposed: true }),
      neighbour("chain, 4,000,037", "chain", { size: 4_000_037 }),
      neighbour("softmax, 4100×1001", "softmax", { rows: 4100, columns: 1001 }),
      neighbour("mlp, batch 100", "mlp", { batch: 100 }),
      neighbour("mlp, width 250", "mlp", { width: 250 }),
      neighbour("cnn, batch 50", "cnn", { batch: 50 }),
      neighbour("cnn, 30 channels", "cnn", { channels: 30 }),
      neighbour("gpt, batch 11", "gpt", { batch: 11 }),
      neighbour("gpt, width 96", "gpt", { width: 96 }),
    ],
  },
  scale: {
    ...BOTH,
    rows: [
      ...TRAINING.map((name) => row(`${name}, batch 1`, name, { batch: 1 })),
      ...[...TRAINING, "matmul"].flatMap((name) =>
        [1, 2].map((threads) => row(`${name}, threads: ${threads}`, name, { threads })),
      ),
      row("gpt, 10× the parameters", "gpt", { width: 336, layers: 6 }),
    ],
  },
  llm: {
    ...BOTH,
    peers: ["llamaCpp", "python"],
    rows: [
      ...["decode", "prefill"].flatMap((name) =>
        ([16, 8, 4] as const).map((bits) =>
          row(`${name}, ${bits === 16 ? "bfloat16" : `${bits} bits`}`, name, { bits }),
        ),
      ),
      row("lora", "lora"),
    ],
  },
  onnx: {
    ...BOTH,
    peers: ["onnxruntime"],
    rows: ["resnet18", "mobilenet", "minilm"].map((model) => row(model, "onnx", { model })),
  },
  vision: {
    ...BOTH,
    rows: [
      row("MobileNetV2, inference", "mobilenet_module"),
      row("U-Net, training step", "unet", { batch: 8, side: 64, width: 16 }),
    ],
  },
  memory: { ...BOTH, measure: "megabytes", rows: TRAINING.map((name) => row(name, name)) },
  arrays: {
    ...EAGER,
    rows: [
      ...["transpose", "gather"].map((name) => row(name, name, { size: 2048 })),
      ...(["sum", "max", "argmax"] as const).flatMap((kind) =>
        [0, 1, null].map((axis) => row(`${kind}, axis ${axis}`, "reduce", { size: 2048, kind, axis })),
      ),
    ],
  },
  science: {
    ...EAGER,
    rows: [
      row("fft2, 512×512", "fft", { shape: [512, 512] }),
      row("fft, 100,003", "fft", { shape: [100_003] }),
      ...["solve", "cholesky"].map((name) => row(`${name}, 1000`, name, { size: 1000 })),
      ...["qr", "eigh", "svd"].map((name) => row(`${name}, 500`, name, { size: 500 })),
    ],
  },
  webgpu: {
    ours: "webgpu",
    modes: ["eager", "compiled"],
    peers: ["jaxWebGpu"],
    showsCosts: true,
    rows: [
      ...["matmul", "chain", "softmax", ...TRAINING].map((name) => row(name, name)),
      ...(["float32", "bfloat16"] as const).map((dtype) => row(`decode, ${dtype}`, "decode", { dtype })),
      row("decode, 4 bits", "decode", { bits: 4 }),
    ],
  },
};
