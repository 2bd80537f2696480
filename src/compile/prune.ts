// Passes that remove work from a trace.
import type { Storage } from "../core/storage.js";
import type { View } from "../core/view.js";
import { Formula } from "../formulas/formula.js";
import { type MapParams, mapPrimitive } from "../primitives/map.js";
import type { TracedCall } from "./trace.js";

/** The storages that calls write in place. */
export function overwrittenBy(calls: readonly TracedCall[]): Set<Storage> {
  return new Set(calls.flatMap(({ isInPlace, outputs }) => (isInPlace ? outputs.map(({ storage }) => storage) : [])));
}

/** A map with only some of its outputs. */
function narrowed(call: TracedCall<MapParams>, isWanted: (view: View) => boolean): TracedCall<MapParams> {
  const { formula } = call.params;
  const values = formula.outputsOf(formula.expand(() => undefined)).filter((_, i) => isWanted(call.outputs[i]));
  const params = { ...call.params, formula: new Formula(formula.name, formula.inputs, values) };
  return { ...call, params, outputs: call.outputs.filter(isWanted) };
}

/** The calls that lead to a storage that `isKept`. */
export function withoutDeadCalls(calls: readonly TracedCall[], isKept: (storage: Storage) => boolean): TracedCall[] {
  const read = new Set<Storage>();
  const isWanted = ({ storage }: View): boolean => isKept(storage) || read.has(storage);
  const live: TracedCall[] = [];
  for (const call of calls.toReversed()) {
    if (!call.outputs.some(isWanted)) continue;
    const narrows = call.primitive === mapPrimitive && !call.outputs.every(isWanted);
    live.push(narrows ? narrowed(call as TracedCall<MapParams>, isWanted) : call);
    for (const { storage } of call.inputs) read.add(storage);
  }
  return live.reverse();
}

function exactly(_: string, value: unknown): unknown {
  if (value instanceof Formula) return value.key;
  return typeof value === "number" ? (Object.is(value, -0) ? "-0" : String(value)) : value;
}

/** The calls without those that repeat an earlier one. */
export function withoutRepeats(calls: readonly TracedCall[], isKept: (storage: Storage) => boolean): TracedCall[] {
  const overwritten = overwrittenBy(calls);
  const earlier = new Map<string, TracedCall>();
  const twins = new Map<Storage, Storage>();
  const writes = new Map<Storage, number>();
  return calls.flatMap((given) => {
    const call = {
      ...given,
      inputs: given.inputs.map((view) => ({ ...view, storage: twins.get(view.storage) ?? view.storage })),
    };
    for (const { storage } of call.outputs) writes.set(storage, 1 + (writes.get(storage) ?? 0));
    if (call.outputs.some(({ storage }) => overwritten.has(storage))) return [call];
    const operands = call.inputs.map(
      ({ storage, shape, steps, offset }) => `${storage.id} ${writes.get(storage)} ${shape} ${steps} ${offset}`,
    );
    const key = `${call.era} ${call.primitive.name} ${JSON.stringify(call.params, exactly)} ${operands.join(";")}`;
    const twin = earlier.get(key);
    if (twin?.primitive !== call.primitive || call.outputs.some(({ storage }) => isKept(storage))) {
      earlier.set(key, call);
      return [call];
    }
    for (const [i, { storage }] of call.outputs.entries()) twins.set(storage, twin.outputs[i].storage);
    return [];
  });
}
