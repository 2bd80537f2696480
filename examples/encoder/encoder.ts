// A sentence encoder from an ONNX file, with its tokenizer.
import { Tokenizer } from "@huggingface/tokenizers";
import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as onnx from "pullback/onnx";
import { fileIn, findModel, readJson } from "../llm/hub.js";

/** Lengths are rounded up to a multiple of this, so that `compile` sees few shapes. */
const LENGTH_STEP = 16;
const MOST_TOKENS = 128;

/** Token ids [texts, length], and 1 where an id is no padding. */
export type Tokens = { ids: pb.Tensor; mask: pb.Tensor };

/** Turns texts into vectors of length 1. */
export class SentenceEncoder {
  private constructor(
    readonly model: onnx.OnnxModel,
    private readonly tokenizer: Tokenizer,
  ) {}

  /** From a folder, or by its name on Hugging Face. */
  static async load(name: string): Promise<SentenceEncoder> {
    const folder = await findModel(name, [/^onnx\/model\.onnx(?:_data)?$/, /^model\.onnx(?:_data)?$/]);
    const tokenizer = new Tokenizer(readJson(folder, "tokenizer.json"), readJson(folder, "tokenizer_config.json", {}));
    const model = await onnx.load(fileIn(folder, "onnx/model.onnx", "model.onnx"));
    return new SentenceEncoder(model.astype("float32"), tokenizer);
  }

  tokenize(texts: readonly string[]): Tokens {
    // A long text keeps its last token, which marks the end.
    const rows = texts
      .map((text) => this.tokenizer.encode(text).ids)
      .map((ids) => ids.toSpliced(MOST_TOKENS - 1, ids.length - MOST_TOKENS));
    const length = Math.ceil(Math.max(...rows.map((ids) => ids.length)) / LENGTH_STEP) * LENGTH_STEP;
    const table = (entry: (ids: number[], i: number) => number): pb.Tensor =>
      pb.tensor(
        rows.map((ids) => Array.from({ length }, (_, i) => entry(ids, i))),
        { dtype: "int64" },
      );
    return { ids: table((ids, i) => ids[i] ?? 0), mask: table((ids, i) => Number(i < ids.length)) };
  }

  /** The mean of each text's token vectors, scaled to length 1. */
  embed({ ids, mask }: Tokens): pb.Tensor {
    const offered: Record<string, pb.Tensor> = {
      input_ids: ids,
      attention_mask: mask,
      token_type_ids: pb.zerosLike(ids),
    };
    const inputs = Object.fromEntries(this.model.inputs.map(({ name }) => [name, offered[name]]));
    const vectors = this.model.forward(inputs)[this.model.outputs[0].name];
    return nn.normalize(vectors.mul(mask.unsqueeze(2)).sum(1));
  }
}
