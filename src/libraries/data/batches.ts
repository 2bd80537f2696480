// Going through samples, which lie along axis 0 of one or more tensors.
import { checkFlag, checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import type { DrawOptions } from "../../ops/generator.js";
import "../../ops/methods.js";
import { asTensor } from "../../ops/operands.js";
import { randperm } from "../../ops/random.js";

/** A tensor for each of a list of operands. */
export type Each<List extends readonly TensorLike[]> = { -readonly [K in keyof List]: Tensor };

function checkSamples(op: string, list: readonly TensorLike[]): [tensors: Tensor[], count: number] {
  if (!Array.isArray(list) || list.length === 0) {
    throw misuse(op)`expected an array of tensors such as [x, y], got ${quote(list)}`;
  }
  const tensors = list.map((x) => asTensor(op, x));
  const [count] = tensors[0].shape;
  if (tensors.some((x) => x.ndim === 0 || x.shape[0] !== count)) {
    throw misuse(op)`${tensors} must have one length along axis 0`;
  }
  return [tensors, count];
}

/** Gives the samples from `start` up to `end` of one order: views of the given one, or copies of a new random one. */
function picker(
  tensors: readonly Tensor[],
  shuffle: boolean,
  generator: DrawOptions["generator"],
): (start: number, end: number) => Tensor[] {
  const order = shuffle ? randperm(tensors[0].shape[0], { generator }).data : null;
  return (start, end) => tensors.map((x) => (order ? x.take(order.subarray(start, end), 0) : x.get(`${start}:${end}`)));
}

/** The options of `batches`. */
export interface BatchOptions extends DrawOptions {
  /** The samples in a batch, on each rank. */
  size: number;
  /** Whether each pass takes the samples in a new random order. */
  shuffle?: boolean;
  /** Whether a last, smaller batch is left out. */
  dropLast?: boolean;
  /**
   * For data-parallel training: this rank's part of batches that are `worldSize` times as large. All ranks need the
   * same seed. They get equally many samples, so fewer than `worldSize` may be left out of a pass.
   */
  rank?: number;
  worldSize?: number;
}

/**
 * The samples in batches. Each loop over the result is one epoch.
 * @example for (const [x, y] of batches([images, labels], { size: 128, shuffle: true })) step(x, y);
 */
export function batches<const List extends readonly TensorLike[]>(
  list: List,
  options: BatchOptions,
): Iterable<Each<List>> & { readonly length: number } {
  const [tensors, count] = checkSamples("batches", list);
  const {
    rank = 0,
    worldSize = 1,
    ...checked
  } = checkOptions("batches", options, ["size", "shuffle", "dropLast", "rank", "worldSize", "generator"]);
  checkInteger("batches", "worldSize", worldSize, checkInteger("batches", "rank", rank, 0) + 1);
  const size = checkInteger("batches", "size", checked.size, 1);
  const shuffle = checkFlag("batches", "shuffle", checked.shuffle);
  const share = Math.floor(count / worldSize);
  const length = (checkFlag("batches", "dropLast", checked.dropLast) ? Math.floor : Math.ceil)(share / size);
  return {
    length,
    *[Symbol.iterator]() {
      const pick = picker(tensors, shuffle, checked.generator);
      for (let done = 0; done < length * size; done += size) {
        const own = Math.min(size, share - done);
        yield pick(done * worldSize + rank * own, done * worldSize + (rank + 1) * own) as Each<List>;
      }
    },
  };
}

/**
 * Divides the samples at random, unless `shuffle` is false. `testSize` is a share below 1 (0.25) or a count.
 * @example const [[xTrain, yTrain], [xTest, yTest]] = trainTestSplit([x, y], { testSize: 0.1 });
 */
export function trainTestSplit<const List extends readonly TensorLike[]>(
  list: List,
  options?: { testSize?: number; shuffle?: boolean } & DrawOptions,
): [train: Each<List>, test: Each<List>] {
  const op = "trainTestSplit";
  const [tensors, count] = checkSamples(op, list);
  const { testSize = 0.25, shuffle, generator } = checkOptions(op, options, ["testSize", "shuffle", "generator"]);
  // Rounded first, since 0.07 × 100 is a little over 7.
  const tested =
    checkNumber(op, "testSize", testSize, 0) < 1
      ? Math.ceil(Number((testSize * count).toPrecision(12)))
      : checkInteger(op, "testSize", testSize);
  if (tested < 1 || tested >= count) {
    throw misuse(op)`a testSize of ${testSize} leaves one side of ${count} samples empty`;
  }
  const pick = picker(tensors, checkFlag(op, "shuffle", shuffle, true), generator);
  return [pick(0, count - tested) as Each<List>, pick(count - tested, count) as Each<List>];
}
