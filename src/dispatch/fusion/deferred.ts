// A large result costs more to write to fresh memory, and to collect, than to compute. So where nothing records, a
// large elementwise call is put off until its values are used, and fuses into the map or reduction that follows. It
// reads its inputs as they were when it was made.
import { context, withContext } from "../../context.js";
import { NO_ARRAY, Storage } from "../../core/storage.js";
import { isChecking, provide } from "../../memory/pool.js";
import { runCall } from "../devices.js";
import type { Call } from "../primitive.js";
import { fusePair, fusionOf } from "./pair.js";

/** Below this, joining two formulas takes longer than it saves. */
const leastElements = isChecking ? 1 : 2 ** 19;
/** A result that is used again after it was fused is computed again, by this many calls at most. */
const LONGEST_CHAIN = 8;
/** Results that nothing has used yet. One is computed when more come, or the task ends, and so lets go of its inputs. */
const MOST_WAITING = 3;

const waiting = new Set<Deferred>();
let isFlushScheduled = false;

function settleWaiting(most: number): void {
  for (const deferred of waiting) if (waiting.size > most) deferred.settle();
}

function flush(): void {
  isFlushScheduled = false;
  try {
    settleWaiting(0);
  } catch {
    waiting.clear(); // Memory is short. Whoever uses the values will be told.
  }
}

/** What deferred calls read in place of a storage. It has the same array until that is about to change. */
class Snapshot extends Storage {
  readers = 0;

  constructor(source: Storage) {
    super(source.dtype, source.size, source.array);
    this.address = source.address;
  }

  preserve(): void {
    if (this.readers > 0) settleWaiting(0);
    if (this.readers === 0) return;
    this.array = this.array.slice();
    this.address = 0;
  }
}

function snapshotOf(storage: Storage): Snapshot {
  if (storage instanceof Snapshot) return storage;
  storage.snapshot ??= new Snapshot(storage);
  return storage.snapshot as Snapshot;
}

/** A map that has not been run. */
class Deferred {
  readonly call: Call;

  /** `length` is the number of the program's calls that were fused into it. */
  constructor(
    call: Call,
    readonly length: number,
  ) {
    const inputs = call.inputs.map(({ storage, dtype, shape, steps, offset }) => {
      const snapshot = snapshotOf(storage);
      snapshot.readers++;
      return { storage: snapshot, dtype, shape, steps, offset };
    });
    this.call = { ...call, inputs };
  }

  settle(): void {
    const { inputs, outputs } = this.call;
    const [y] = outputs;
    const made = new Storage(y.storage.dtype, y.storage.size, NO_ARRAY);
    const target = { storage: made, dtype: y.dtype, shape: y.shape, steps: y.steps, offset: y.offset };
    waiting.delete(this);
    provide(made);
    withContext({ steps: null }, () => runCall({ ...this.call, outputs: [target] }));
    Object.assign(y.storage, { array: made.array, address: made.address });
    for (const { storage } of inputs) (storage as Snapshot).readers--;
  }
}

/** Whether no write to a storage can go unnoticed, and preserving it would cost about what a result of this size does. */
const maySnapshot = (storage: Storage, size: number): boolean =>
  !storage.hasUntrackedWrites && storage.owner === null && storage.size <= 2 * size && storage.isReadable;

function mayWait(call: Call): boolean {
  const { size } = call.outputs[0].storage;
  if (size < leastElements || call.outputs.length > 1 || fusionOf(call)?.kind !== "elementwise") return false;
  return call.inputs.every(({ storage }) => maySnapshot(storage, size));
}

/** Whether nothing follows, records or owns what is computed. */
export const isPlainEager = (): boolean =>
  !context.tracer && !context.observer && !context.level && !context.owner && !context.steps;

/** Joins a call with the deferred ones that it reads, and runs it or puts it off. Its outputs have no memory yet. */
export function runOrDefer(given: Call): void {
  let call = given;
  let length = 1;
  for (let i = 0; i < given.inputs.length; i++) {
    const producer = given.inputs[i].storage.deferred as Deferred | null;
    if (!producer || !waiting.has(producer) || length + producer.length > LONGEST_CHAIN) continue;
    const fused = fusePair(producer.call, call, []);
    if (!fused) continue;
    waiting.delete(producer);
    call = fused;
    length += producer.length;
  }
  if (!mayWait(call)) {
    for (let i = 0; i < call.outputs.length; i++) provide(call.outputs[i].storage);
    runCall(call);
    return;
  }
  const deferred = new Deferred(call, length);
  call.outputs[0].storage.deferred = deferred;
  waiting.add(deferred);
  if (!isFlushScheduled) Promise.resolve().then(flush);
  isFlushScheduled = true;
  settleWaiting(MOST_WAITING);
}
