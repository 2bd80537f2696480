// The format of MNIST: two zero bytes, a type, a rank, and then big-endian sizes and elements.
import { range } from "../../core/shape.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { type Encoding, measure, readTensor } from "./elements.js";
import type { Reading, Source } from "./reading.js";

const TYPES: Partial<Record<number, Encoding["type"]>> = {
  8: "uint8",
  9: "int8",
  11: "int16",
  12: "int32",
  13: "float32",
  14: "float64",
};

/** Whether a file that begins so is in this format. */
export const isIdx = (start: Uint8Array): boolean => start[0] === 0 && start[1] === 0 && start[2] in TYPES;

/** Reads the array. */
export function* readIdx(source: Source): Reading<Tensor> {
  const [, , code, rank] = yield* source.bytes("the IDX header", 0, 4);
  const sizes = yield* source.words("the IDX header", 4, 4 * rank);
  const encoding = {
    type: TYPES[code] as Encoding["type"],
    shape: range(rank).map((axis) => sizes.getUint32(4 * axis)),
    isBigEndian: true,
  };
  const spare = source.size - 4 - 4 * rank - measure(source, encoding)[1];
  if (spare > 0) throw source.fail`the IDX header is wrong: ${spare} bytes follow the data of shape ${encoding.shape}`;
  return yield* readTensor(source, 4 + 4 * rank, encoding);
}
