// Generating a token at a time, with a cache of the keys and values of those before.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import type { Attend, Decoder } from "./decoder.js";

/** A long prompt is read in pieces, which bounds the memory that it takes. */
const PIECE = 256;
const TOP_K = 40;

/** A function from the next ids [1, time] and their positions to the last one's logits, which remembers `slots` tokens. */
function withCache(model: Decoder, slots: number): (ids: pb.Tensor, positions: pb.Tensor) => pb.Tensor {
  const { layers, keyHeads, headWidth, dtype } = model.sizes;
  const blank = () => pb.zeros([1, keyHeads, slots, headWidth], { dtype });
  const cache = Array.from({ length: layers }, () => ({ keys: blank(), values: blank() }));
  return (ids, positions) => {
    // The cache keeps its shape and the positions are a tensor, so one trace serves every token.
    const attnMask = pb.arange(slots).lessEqual(positions.unsqueeze(1));
    const attend: Attend = (q, k, v, layer) => {
      const { keys, values } = cache[layer];
      keys.set(k, ":", ":", positions);
      values.set(v, ":", ":", positions);
      return nn.scaledDotProductAttention(q, keys, values, { attnMask, enableGqa: true });
    };
    return pb.noGrad(() => model.logits(model.features(ids, positions, attend).get(0, -1)));
  };
}

function choose(logits: pb.Tensor, temperature: number): number {
  if (temperature === 0) return logits.argmax().item();
  const { values, indices } = logits.topk(Math.min(TOP_K, logits.size));
  return indices.take(pb.multinomial(values.astype("float32").div(temperature).softmax(), 1)).item();
}

/** Up to `count` ids that follow a prompt, as far as the context goes. A temperature of 0 takes the likeliest each time. */
export function* generate(
  model: Decoder,
  prompt: readonly number[],
  count: number,
  temperature: number,
): Generator<number> {
  const { context } = model.sizes;
  if (prompt.length === 0 || prompt.length >= context) {
    throw new Error(`The prompt has ${prompt.length} tokens, and must have from 1 to ${context - 1}.`);
  }
  const end = Math.min(prompt.length + count, context);
  const read = withCache(model, end);
  const inputs = (ids: readonly number[], start: number): [pb.Tensor, pb.Tensor] => [
    pb.tensor([ids], { dtype: "int32" }),
    pb.arange(start, start + ids.length),
  ];
  const readPiece = (start: number) => read(...inputs(prompt.slice(start, start + PIECE), start));
  let logits = readPiece(0);
  for (let start = PIECE; start < prompt.length; start += PIECE) logits = readPiece(start);

  const readOne = pb.compile(read);
  for (let position = prompt.length; position < end; position++) {
    const id = choose(logits, temperature);
    yield id;
    if (position + 1 < end) logits = readOne(...inputs([id], position));
  }
}
