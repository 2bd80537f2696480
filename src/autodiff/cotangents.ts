// Summing the gradients that flow to each variable during a backward pass.
import { type Spec, sameShape, sizeOf } from "../core/shape.js";
import type { Derivatives, PartialRead, ReverseRules } from "../dispatch/primitive.js";
import type { Variable } from "../dispatch/tape.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { CountingOwner } from "../memory/ownership.js";
import { plus } from "../primitives/arithmetic.js";
import { reshape } from "../primitives/layout.js";

/** Reads of parts of a variable, seen in some shape, whose gradients one rule will sum. */
interface Reads {
  readonly sum: NonNullable<ReverseRules<unknown>["sumOfReads"]>;
  readonly like: Spec;
  readonly reads: PartialRead<unknown>[];
  size: number;
}

/** The cotangents that wait during a backward pass. Each holds its storage, if the pass owns that. */
export class Cotangents {
  private readonly sums = new Map<Variable, Tensor>();
  private readonly waitingReads = new Map<Variable, Reads[]>();

  constructor(private readonly owner: CountingOwner | null = null) {}

  /** Adds a term to the cotangent of a variable. */
  add(variable: Variable, term: Tensor): void {
    const old = this.sums.get(variable);
    const sum = old ? plus(old, term) : term;
    this.sums.set(variable, sum);
    this.owner?.hold(sum.storage, 1);
    if (old) this.owner?.hold(old.storage, -1);
  }

  /**
   * Adds the gradient of a read of a part. Such reads wait until they are as large as the variable, so that a loop
   * over its rows makes one gradient of its size, and not one for each row.
   */
  addRead(variable: Variable, sum: Reads["sum"], like: Spec, read: PartialRead<unknown>): void {
    const groups = this.waitingReads.get(variable) ?? [];
    const known = groups.find((other) => other.sum === sum && sameShape(other.like.shape, like.shape));
    const group = known ?? { sum, like, reads: [], size: 0 };
    if (!known) this.waitingReads.set(variable, [...groups, group]);
    group.reads.push(read);
    group.size += read.cotangent.size;
    this.owner?.hold(read.cotangent.storage, 1);
    if (group.size >= sizeOf(like.shape)) this.sumReads(variable);
  }

  /** Hands any reads that wait for a variable to another with the same elements in order. Tells if there were any. */
  passReads(from: Variable, to: Variable): boolean {
    const groups = this.waitingReads.get(from);
    this.waitingReads.delete(from);
    for (const { sum, like, reads } of groups ?? []) {
      for (const read of reads) {
        this.addRead(to, sum, like, read);
        this.owner?.hold(read.cotangent.storage, -1);
      }
    }
    return groups !== undefined;
  }

  /** The variables that have one. */
  variables(): Variable[] {
    return [...new Set([...this.sums.keys(), ...this.waitingReads.keys()])];
  }

  /** Removes a cotangent, which stays held until `finishWith`. */
  take(variable: Variable): Tensor | null {
    if (this.waitingReads.size > 0) this.sumReads(variable);
    const sum = this.sums.get(variable);
    this.sums.delete(variable);
    return sum ?? null;
  }

  /** Releases cotangents that were taken, and all else that the pass has made and no longer needs. */
  finishWith(taken: Derivatives): void {
    if (!this.owner) return;
    for (const cotangent of taken) if (cotangent) this.owner.hold(cotangent.storage, -1);
    this.owner.sweep();
  }

  private sumReads(variable: Variable): void {
    for (const { sum, like, reads } of this.waitingReads.get(variable) ?? []) {
      this.add(variable, reshape(sum(reads, like), variable.shape));
      for (const { cotangent } of reads) this.owner?.hold(cotangent.storage, -1);
    }
    this.waitingReads.delete(variable);
  }
}
