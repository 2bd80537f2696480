import type { Storage } from "../core/storage.js";
import { allocations, discard } from "../dispatch/devices.js";
import type { Tensor } from "../dispatch/tensor.js";

/**
 * The storages that a backward pass has made. No program sees one that does not end as a gradient, so each can be
 * used again as soon as no waiting cotangent lies in it.
 */
export class Scraps {
  private readonly fresh: Storage[] = [];
  private readonly idle: Storage[] = [];
  /** How many waiting cotangents lie in each. */
  private readonly holders = new Map<Storage, number>();

  /** Runs the pass. */
  collect(work: () => void): void {
    const outer = allocations.log;
    allocations.log = this.fresh;
    try {
      work();
    } finally {
      allocations.log = outer;
    }
  }

  /** Notes that one cotangent has taken the place of another. Either may be absent. */
  replace(old: Tensor | null | undefined, next: Tensor | null): void {
    this.adopt();
    for (const [x, change] of [
      [old, -1],
      [next, 1],
    ] as const) {
      const count = x ? this.holders.get(x.storage) : undefined;
      if (!x || count === undefined) continue;
      this.holders.set(x.storage, count + change);
      if (count + change === 0) this.idle.push(x.storage);
    }
  }

  /** Whether only the pass knows of a storage. */
  owns(storage: Storage): boolean {
    return this.holders.has(storage);
  }

  /** Gives up all storages so far, since code that is not ours has run and may have kept any of them. */
  disown(): void {
    this.fresh.length = 0;
    this.holders.clear();
  }

  /** Discards the storages that hold no waiting cotangent. */
  sweep(): void {
    this.adopt();
    for (let storage = this.idle.pop(); storage; storage = this.idle.pop()) {
      if (this.holders.get(storage) !== 0) continue;
      this.holders.delete(storage);
      discard(storage);
    }
  }

  private adopt(): void {
    for (let storage = this.fresh.pop(); storage; storage = this.fresh.pop()) {
      this.holders.set(storage, 0);
      this.idle.push(storage);
    }
  }
}
