// A kernel cannot throw. It notes the first bad index that it finds, and the next read throws for it.
import { misuse } from "../core/errors.js";
import type { View } from "../core/view.js";
import type { IndexRange } from "../kernels/plain/indexing.js";

/** The notes of one device. */
export class IndexFaults {
  private readonly ranges = new Map<string, IndexRange & { code: number }>();

  /** `note` is three words: the code of a range or else 0, the index as a float, and the count of bad indices. */
  constructor(readonly note: View) {}

  /** What a kernel notes for an index outside this range. */
  codeOf(range: IndexRange): number {
    const key = `${range.op} ${range.length}`;
    const known = this.ranges.get(key) ?? { ...range, code: this.ranges.size + 1 };
    this.ranges.set(key, known);
    return known.code;
  }

  /** Throws if the note, which these bytes start with, has been written. */
  check(bytes: ArrayBuffer): void {
    const [[code], [, index]] = [new Int32Array(bytes, 0, 1), new Float32Array(bytes, 0, 2)];
    if (code === 0) return;
    const { op, length } = [...this.ranges.values()][code - 1];
    throw misuse(op)`index ${index} is out of range for an axis of length ${length}.
      It was used on the GPU since the last read().`;
  }
}
