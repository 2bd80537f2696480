// Batching: each tensor hides a first axis from the function, and each primitive is applied once to all of it.
import { context, withContext } from "../context.js";
import { warnOnce } from "../core/calls.js";
import { misuse } from "../core/errors.js";
import { apply } from "../dispatch/apply.js";
import { type Box, Level } from "../dispatch/level.js";
import type { Batching, Derivatives, Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import { broadcast, reshape } from "../primitives/layout.js";

/** Whether the entries of a batch share each random draw. */
export type Randomness = "same" | "different";

/** One use of `vmap`. */
export class BatchLevel extends Level implements Batching {
  override readonly seesDraws = true;

  constructor(
    private readonly size: number,
    readonly randomness: Randomness | undefined,
  ) {
    super();
  }

  /** A stand-in for each entry along the first axis. */
  hide(x: Tensor): Tensor {
    return this.wrap({ inner: x }, { shape: x.shape.slice(1), dtype: x.dtype });
  }

  /** All entries, along a new first axis. */
  reveal(x: Tensor): Tensor {
    return this.boxOf(x)?.inner ?? broadcast(x, [this.size, ...x.shape]);
  }

  withEntryRank(batch: Tensor, rank: number): Tensor {
    return reshape(batch, batch.shape.toSpliced(1, 0, ...Array(rank + 1 - batch.ndim).fill(1)));
  }

  lift<Outputs extends Derivatives>(
    f: (entries: readonly Tensor[]) => Outputs,
    inputs: readonly Tensor[],
    isBatched: readonly boolean[],
  ): Outputs {
    // A trace that began after this level would not look into its boxes.
    const level = this.number > (context.tracer?.level ?? 0) ? this : new BatchLevel(this.size, this.randomness);
    const entries = inputs.map((x, i) => (isBatched[i] ? level.hide(x) : x));
    return level.run(() => f(entries).map((y) => y && level.reveal(y))) as Derivatives as Outputs;
  }

  apply<Params>(primitive: Primitive<Params>, boxed: readonly Tensor[], params: Params): readonly Tensor[] {
    if (primitive.kind === "fused") return primitive.composite(boxed, params);
    const isBatched = boxed.map((x) => this.boxOf(x) !== null);
    const inputs = boxed.map((x) => this.innerOf(x));
    const batch = (): Tensor[] => primitive.batch(inputs, params, isBatched, this.size, this).map((y) => this.hide(y));
    if (primitive.kind === "view" || !primitive.isRandom?.(params)) return batch();
    if (!this.randomness) {
      warnOnce(
        'vmap: every entry gets the same random draw. Say which you want: { randomness: "same" or "different" }.',
      );
    }
    const isShared = this.randomness !== "different" && !isBatched.includes(true);
    return withContext({ level: this.outer }, isShared ? () => apply(primitive, inputs, params) : batch);
  }

  override peel(_: Box, op: string): Tensor {
    throw misuse(op)`a tensor under vmap stands for a whole batch, so its values cannot be read, kept or written
      elsewhere. Return it instead.`;
  }
}
