// The buffers that a program's own values lie in. Values that are never alive together share one, and so do the
// programs of one compiled function, which run one at a time.
import type { Storage } from "../core/storage.js";
import { type Buffers, bufferBytesOf, type Region } from "./buffers.js";

/** A value takes no buffer that is more than this many times its size, since a later one may need that. */
const MOST_WASTE = 8;
/** Below this, waste does not matter, and sizes are powers of two so that few are needed. */
const SMALL_BYTES = 2 ** 24;

const slotBytesFor = (bytes: number): number => (bytes < SMALL_BYTES ? 2 ** Math.ceil(Math.log2(bytes)) : bytes);

/** The buffers of one compiled function or loop. */
export class Slots {
  private readonly regions: Region[] = [];

  constructor(private readonly buffers: Buffers) {}

  /** Gives each storage a buffer, from the first step that uses it to the last. */
  place(steps: readonly (readonly Storage[])[]): Map<Storage, Region> {
    const lastUse = new Map<Storage, number>();
    for (const [at, storages] of steps.entries()) for (const storage of storages) lastUse.set(storage, at);
    const free = new Set(this.regions);
    const places = new Map<Storage, Region>();
    for (const [at, storages] of steps.entries()) {
      for (const storage of storages) if (!places.has(storage)) places.set(storage, this.take(free, storage));
      for (const storage of storages) if (lastUse.get(storage) === at) free.add(places.get(storage) as Region);
    }
    return places;
  }

  /** The smallest free buffer that suits a storage, or a new one. */
  private take(free: Set<Region>, storage: Storage): Region {
    this.buffers.check(storage);
    const needed = bufferBytesOf(storage);
    let best: Region | undefined;
    for (const region of free) {
      const { bytes } = region.allocation;
      if (bytes >= needed && bytes < (best?.allocation.bytes ?? MOST_WASTE * needed)) best = region;
    }
    if (best && free.delete(best)) return best;
    const region = this.buffers.reserve(slotBytesFor(needed));
    this.regions.push(region);
    return region;
  }
}
