// Joins calls into fewer kernels, by moving a producer down to the call that reads it.
import type { Storage } from "../../core/storage.js";
import { storagesOf } from "../../core/view.js";
import { fusePair, fusionOf } from "../../dispatch/fusion/pair.js";
import { type Graph, type GraphCall, hasTrait, keptBy, overwrittenBy } from "../graph.js";

/** How far a call may move if that keeps more memory alive, and colder, than its result would have. */
const FURTHEST_COSTLY_MOVE = 6;

class Fuser {
  private readonly done: (GraphCall | null)[] = [];
  /** Where in `done` each storage was made, read and last written. */
  private readonly madeAt = new Map<Storage, number>();
  private readonly readAt = new Map<Storage, number[]>();
  private readonly writtenAt = new Map<Storage, number>();
  private lastCheck = -1;
  /** The last of the given calls that reads each storage. */
  private readonly neededUntil = new Map<Storage, number>();
  private readonly isKept: (storage: Storage) => boolean;

  constructor(private readonly graph: Graph) {
    this.isKept = keptBy(graph);
    for (const [at, { inputs }] of graph.calls.entries()) {
      for (const { storage } of inputs) this.neededUntil.set(storage, at);
    }
  }

  run(): GraphCall[] {
    for (const [at, given] of this.graph.calls.entries()) {
      let call = given;
      for (let fused = this.absorb(call, at); fused; fused = this.absorb(call, at)) call = fused;
      for (const { storage } of call.inputs) this.readAt.get(storage)?.push(at);
      for (const storage of overwrittenBy(call)) {
        this.writtenAt.set(storage, at);
        this.madeAt.delete(storage);
      }
      for (const { storage } of call.outputs) {
        if (call.isInPlace && this.graph.overwritten.has(storage)) continue;
        this.writtenAt.set(storage, at);
        if (call.isInPlace) this.madeAt.delete(storage);
        else this.madeAt.set(storage, at);
        this.readAt.set(storage, []);
      }
      if (hasTrait("mayThrow", call)) this.lastCheck = at;
      this.done.push(call);
    }
    return this.done.filter((call) => call !== null);
  }

  /** The call joined with one of its producers, the latest first; `null` if none will do. */
  private absorb(consumer: GraphCall, at: number): GraphCall | null {
    if (!fusionOf(consumer)) return null;
    const places = new Set(consumer.inputs.map(({ storage }) => this.madeAt.get(storage) ?? -1));
    for (const place of [...places].sort((a, b) => b - a)) {
      const producer = this.done[place];
      if (!producer || !fusionOf(producer) || !this.mayMove(producer, place, at)) continue;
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

  private mayMove(producer: GraphCall, from: number, to: number): boolean {
    const inputs = storagesOf(producer.inputs);
    const outputs = storagesOf(producer.outputs);
    if (outputs.some((storage) => this.graph.overwritten.has(storage) || this.isRead(storage))) return false;
    if (inputs.some((storage) => (this.writtenAt.get(storage) ?? -1) > from)) return false;
    // What the function did before a call that throws must have been done by then.
    if (this.lastCheck > from && outputs.some(this.isKept)) return false;
    const held = inputs.reduce((sum, storage) => sum + (this.madeAt.has(storage) ? storage.size : 0), 0);
    const isCheap = fusionOf(producer)?.kind === "elementwise" && held <= 2 * outputs[0].size;
    return isCheap || to - from <= FURTHEST_COSTLY_MOVE;
  }

  /** Whether a call that is still in its place reads the storage. */
  private isRead(storage: Storage): boolean {
    return this.readAt.get(storage)?.some((at) => this.done[at] !== null) ?? false;
  }
}

/** A lowered graph that does the same work in fewer calls. */
export const fuse = (graph: Graph): Graph => graph.with({ calls: new Fuser(graph).run() });
