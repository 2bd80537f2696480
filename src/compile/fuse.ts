import type { Storage } from "../core/storage.js";
import { mapPrimitive } from "../primitives/map.js";
import { matmulPrimitive } from "../primitives/matmul.js";
import { fusePair, storagesOf } from "./fuse-pair.js";
import { overwrittenBy } from "./prune.js";
import type { TracedCall } from "./trace.js";

/** How far a call may move if that keeps more memory alive, and colder, than its result would have. */
const FURTHEST_COSTLY_MOVE = 6;

class Fuser {
  private readonly done: (TracedCall | null)[] = [];
  /** Where in `done` each storage was made, last read and last written. */
  private readonly madeAt = new Map<Storage, number>();
  private readonly readAt = new Map<Storage, number>();
  private readonly writtenAt = new Map<Storage, number>();
  /** The last of the given calls that reads each storage. */
  private readonly neededUntil = new Map<Storage, number>();
  private readonly overwritten: ReadonlySet<Storage>;

  constructor(
    private readonly calls: readonly TracedCall[],
    private readonly isKept: (storage: Storage) => boolean,
  ) {
    this.overwritten = overwrittenBy(calls);
    for (const [at, { inputs }] of calls.entries()) for (const { storage } of inputs) this.neededUntil.set(storage, at);
  }

  run(): TracedCall[] {
    for (const [at, given] of this.calls.entries()) {
      let call = given;
      for (let fused = this.absorb(call, at); fused; fused = this.absorb(call, at)) call = fused;
      for (const { storage } of call.inputs) this.readAt.set(storage, at);
      for (const { storage } of call.outputs) {
        this.writtenAt.set(storage, at);
        if (call.isInPlace) this.madeAt.delete(storage);
        else this.madeAt.set(storage, at);
      }
      this.done.push(call);
    }
    return this.done.filter((call) => call !== null);
  }

  /** The call joined with one of its producers, the latest first; `null` if none will do. */
  private absorb(consumer: TracedCall, at: number): TracedCall | null {
    const places = new Set(consumer.inputs.map(({ storage }) => this.madeAt.get(storage) ?? -1));
    for (const place of [...places].sort((a, b) => b - a)) {
      const producer = this.done[place];
      if (!producer || (producer.primitive !== mapPrimitive && producer.primitive !== matmulPrimitive)) continue;
      if (!this.mayMove(producer, place, consumer, at)) continue;
      const kept = producer.outputs.flatMap(({ storage }, i) =>
        this.isKept(storage) || (this.neededUntil.get(storage) ?? -1) > at ? [i] : [],
      );
      const fused = fusePair(producer, consumer, kept);
      if (!fused) continue;
      this.done[place] = null;
      return fused;
    }
    return null;
  }

  private mayMove(producer: TracedCall, from: number, consumer: TracedCall, to: number): boolean {
    const inputs = storagesOf(producer.inputs);
    const outputs = storagesOf(producer.outputs);
    if (outputs.some((storage) => this.overwritten.has(storage) || this.isReadSince(storage, from))) return false;
    if (inputs.some((storage) => (this.writtenAt.get(storage) ?? -1) > from)) return false;
    const held = inputs.reduce((sum, storage) => sum + (this.madeAt.has(storage) ? storage.size : 0), 0);
    const isCheap = producer.primitive === mapPrimitive && held <= 2 * outputs[0].size;
    return consumer.era === producer.era && (isCheap || to - from <= FURTHEST_COSTLY_MOVE);
  }

  /** Whether a call that is still in its place, after `from`, reads the storage. */
  private isReadSince(storage: Storage, from: number): boolean {
    for (let at = this.readAt.get(storage) ?? -1; at > from; at--) {
      if (this.done[at]?.inputs.some((view) => view.storage === storage)) return true;
    }
    return false;
  }
}

/** The same work in fewer calls. A storage that `isKept` is still written. */
export const fuse = (calls: readonly TracedCall[], isKept: (storage: Storage) => boolean): TracedCall[] =>
  new Fuser(calls, isKept).run();
