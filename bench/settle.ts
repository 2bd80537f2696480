import * as pb from "pullback";

/** Reading an element of a smaller result would take a share of its time, and none is put off. */
const LEAST_SIZE = 2 ** 18;

/** Reads an element of a large result, since computing that may have been put off until then. */
export function settle(result: unknown): void {
  for (const x of Array.isArray(result) ? result.slice(0, 4) : [result]) {
    if (x instanceof pb.Tensor && x.size >= LEAST_SIZE) x.get(...x.shape.map(() => 0)).toArray();
  }
}
