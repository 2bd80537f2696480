// The ONNX files that both contestants run, and their inputs.
import { existsSync } from "node:fs";
import { resolve } from "node:path";

/** An input of a model. */
export interface Feed {
  readonly dtype: "float32" | "int64";
  readonly shape: number[];
  readonly data: Float32Array | BigInt64Array;
}

/** The path of a model that peers/export_onnx.py wrote. Contestants run in the benchmark's folder. */
export function pathOf(model: string): string {
  const path = resolve(`../out/onnx/${model}.onnx`);
  if (!existsSync(path)) throw new Error(`There is no ${path}. Run: python bench/peers/export_onnx.py`);
  return path;
}

/** One image, or 8 × 128 tokens. */
export function feedsFor(model: string): Record<string, Feed> {
  if (model !== "minilm") {
    const data = Float32Array.from({ length: 3 * 224 * 224 }, (_, i) => Math.sin(i * i));
    return { pixels: { dtype: "float32", shape: [1, 3, 224, 224], data } };
  }
  const tokens = (entry: (i: number) => number): Feed => ({
    dtype: "int64",
    shape: [8, 128],
    data: BigInt64Array.from({ length: 8 * 128 }, (_, i) => BigInt(entry(i))),
  });
  return { input_ids: tokens((i) => (i * 7919) % 30522), attention_mask: tokens(() => 1) };
}
