// The one rule for reusing memory. A storage belongs to the garbage collector from the moment that a program can reach
// it. Until then it has one owner, and only that owner may release it: the kernel whose working memory it is, the
// backward pass that made it, or the variable whose gradient it holds.
import { context } from "../context.js";
import type { Storage } from "../core/storage.js";
import { provide, reclaim } from "./pool.js";

/** Takes the storages that are allocated while it is the context's owner. */
export interface Owner {
  adopt(storage: Storage): void;
}

/** Leaves a storage to the garbage collector, since a program may now keep it. */
export function expose(storage: Storage): void {
  storage.owner = null;
}

/** Hands back the memory of a storage if `owner` still owns it. It must not be used again. */
export function release(storage: Storage, owner: object): void {
  if (storage.owner !== owner) return;
  storage.owner = null;
  if (storage.device === "cpu") reclaim(storage);
  else storage.handle?.release(storage);
}

/** Gives memory to a storage that the running kernel owns. */
export function borrow(storage: Storage, giveMemory = provide): void {
  giveMemory(storage);
  storage.owner = context.temporaries;
  context.temporaries.push(storage);
}

/** Runs a kernel, and then releases what it borrowed. */
export function withTemporaries(work: () => void): void {
  const { temporaries } = context;
  const outerCount = temporaries.length;
  try {
    work();
  } finally {
    while (temporaries.length > outerCount) release(temporaries.pop() as Storage, temporaries);
  }
}

/** An owner that releases each of its storages once nothing holds it. */
export class CountingOwner implements Owner {
  private readonly holds = new Map<Storage, number>();
  private readonly idle: Storage[] = [];

  adopt(storage: Storage): void {
    storage.owner = this;
    this.idle.push(storage);
  }

  /** Adds to the number of holds on a storage, or with -1 takes one away. */
  hold(storage: Storage, change: 1 | -1): void {
    if (storage.owner !== this) return;
    const count = (this.holds.get(storage) ?? 0) + change;
    if (count > 0) this.holds.set(storage, count);
    else {
      this.holds.delete(storage);
      this.idle.push(storage);
    }
  }

  /** Releases the storages that have no hold. */
  sweep(): void {
    for (let storage = this.idle.pop(); storage; storage = this.idle.pop()) {
      if (!this.holds.has(storage)) release(storage, this);
    }
  }
}
