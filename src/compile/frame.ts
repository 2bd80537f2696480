import { DTYPES } from "../core/dtype.js";
import { checkReadable, type Storage } from "../core/storage.js";
import { isContiguous, isWhole, type View } from "../core/view.js";
import { allocate } from "../dispatch/devices.js";
import { type Tensor, tensorOf } from "../dispatch/tensor.js";
import { copy, copyInto } from "../primitives/map.js";
import type { Executable, Stopwatch } from "./executable.js";

/** One run of an executable: the real tensors that take the places of a trace's. */
export class Frame {
  private readonly loans = new Map<Storage, Pick<Storage, "array" | "handle">>();
  private readonly real = new Map<Storage, Tensor>();
  private readonly afterwards: (() => void)[] = [];

  constructor(private readonly executable: Executable) {}

  /**
   * Lets a tensor stand for a whole storage of the trace. One that is not contiguous is copied in, and back if it is
   * written.
   */
  give(standIn: Storage, given: Tensor): void {
    const x = tensorOf(given);
    const isDirect = x.device === "cpu" ? isContiguous(x) : isWhole(x);
    const source = isDirect ? x : copy(x);
    const { storage, offset, size } = source;
    if (storage.device === "cpu") checkReadable("compile", storage);
    const { width } = DTYPES[x.dtype];
    this.real.set(standIn, source);
    this.loans.set(
      standIn,
      size === storage.size
        ? storage
        : { array: storage.array.subarray(offset * width, (offset + size) * width), handle: null },
    );
    if (this.executable.overwritten.has(standIn)) {
      this.afterwards.push(() => (isDirect ? storage.version++ : copyInto(source, x)));
    }
  }

  /** The tensor that stands for a storage, which gets new memory if none was given. */
  tensorFor(standIn: Storage): Tensor {
    if (!this.real.has(standIn)) {
      this.give(standIn, allocate("compile", { shape: [standIn.size], dtype: standIn.dtype }, standIn.device));
    }
    return this.real.get(standIn) as Tensor;
  }

  /** The real tensor for a view of a storage that the run makes. */
  result({ storage, shape, steps, offset, dtype }: View): Tensor {
    return tensorOf({ storage: this.tensorFor(storage).storage, shape, steps, offset, dtype });
  }

  /** Runs the executable on what has been given and asked for. */
  run(stopwatch?: Stopwatch): void {
    this.executable.run(this.loans, stopwatch);
    for (const action of this.afterwards) action();
  }
}
