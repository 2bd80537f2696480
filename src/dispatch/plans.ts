// Choosing kernels, blocks and arguments takes longer than many launches do, and gives the same answer for the same
// layouts. So the launches of a call that comes again are written down, and replayed on each call's own storages.
import { withContext } from "../context.js";
import { DTYPES } from "../core/dtype.js";
import { NO_ARRAY, Storage } from "../core/storage.js";
import type { View } from "../core/view.js";
import type { Launch } from "../engines/engine.js";
import { record } from "../engines/launch.js";
import { currentEngine, currentThreads } from "../engines/select.js";
import { borrow } from "../memory/ownership.js";
import { appendLayout, appendParams, hashOf, type Key, KeyMap } from "./key.js";
import type { Call } from "./primitive.js";

const MOST_BYTES = 2 ** 23;
/** About what the heap takes for a value of a key, and for an argument of a launch. */
const [KEY_VALUE_BYTES, ARGUMENT_BYTES] = [8, 120];

interface Plan {
  /** On stand-ins. `null` if the call needs JavaScript, which cannot be replayed on other storages. */
  readonly launches: readonly Launch[] | null;
  /** The stand-in of each operand, and then the working memory. Any other storage is a table of constants. */
  readonly storages: readonly Storage[];
}

const plans = new KeyMap<Plan>();
let planBytes = 0;
/** The hashes of recent calls that had no plan. One that never comes again, as with a new rate, gets none. */
const sightings = new Int32Array(4096);

/** For each operand, the first that lies in the same storage. */
function firstSharers(operands: readonly View[]): number[] {
  const storages = operands.map(({ storage }) => storage);
  return storages.map((storage) => storages.indexOf(storage));
}

function makePlan({ primitive, params, inputs }: Call, operands: readonly View[]): Plan {
  const own = operands.map(({ storage }) => new Storage(storage.dtype, 0, NO_ARRAY));
  const standIns = firstSharers(operands).map((first, i): View => {
    const { dtype, shape, steps, offset } = operands[i];
    return { storage: own[first], dtype, shape, steps, offset: offset - operands[first].offset };
  });
  const steps = record(() => primitive.kernel(standIns.slice(0, inputs.length), standIns.slice(inputs.length), params));
  if (!steps.every((step) => "kernel" in step)) return { launches: null, storages: [] };
  const used = steps.flatMap(({ args }) => args.flatMap((arg) => (typeof arg === "number" ? [] : arg.storage)));
  return { launches: steps, storages: [...new Set([...own, ...used.filter(({ array }) => array === NO_ARRAY)])] };
}

function planFor(call: Call, operands: readonly View[]): Plan | undefined {
  const key: Key = [call.primitive, currentEngine(), currentThreads()];
  appendParams(key, call.params);
  for (let i = 0; i < operands.length; i++) {
    appendLayout(key, operands[i]);
    let first = 0;
    while (operands[first].storage !== operands[i].storage) first++;
    if (first < i) key.push(-1, first, operands[i].offset - operands[first].offset);
  }
  const hash = hashOf(key);
  const known = plans.get(key, hash);
  if (known) return known;
  if (sightings[hash % sightings.length] !== hash) {
    sightings[hash % sightings.length] = hash;
    return undefined;
  }
  const plan = makePlan(call, operands);
  const argumentCount = plan.launches?.reduce((count, { args }) => count + args.length, 0) ?? 0;
  const bytes = KEY_VALUE_BYTES * key.length + ARGUMENT_BYTES * (operands.length + argumentCount);
  if (planBytes + bytes > MOST_BYTES) {
    plans.clear();
    planBytes = 0;
  }
  planBytes += bytes;
  plans.set(key, plan, hash);
  return plan;
}

/** A call with more operands than this, such as a long `stack`, gains too little to repay the search for a plan. */
const MOST_OPERANDS = 32;

/** Runs a call, from its plan if it has one. The caller releases the working memory. */
export function runPlanned(call: Call): void {
  const operands = [...call.inputs, ...call.outputs];
  const plan = operands.length <= MOST_OPERANDS ? planFor(call, operands) : undefined;
  if (!plan?.launches) {
    // It chooses as a plan would, so that the first call rounds as the later ones do.
    withContext({ prefersKernels: true }, () => call.primitive.kernel(call.inputs, call.outputs, call.params));
    return;
  }
  const { launches, storages } = plan;
  const working: Storage[] = [];
  for (let i = operands.length; i < storages.length; i++) {
    working.push(new Storage(storages[i].dtype, storages[i].size, NO_ARRAY));
    borrow(working[working.length - 1]);
  }
  const steps = launches.map(({ kernel, blocks, parallel, args: planned }): Launch => {
    const args = planned.slice();
    for (let i = 0; i < args.length; i++) {
      const arg = args[i];
      const place = typeof arg === "number" ? -1 : storages.indexOf(arg.storage);
      if (place < 0) continue;
      const { dtype, shape, steps, offset } = arg as View;
      const own = operands[place];
      // A kernel may see an operand as another dtype, such as the real parts of complex numbers.
      const start = own ? (own.offset * DTYPES[own.dtype].itemsize) / DTYPES[dtype].itemsize : 0;
      const storage = own?.storage ?? working[place - operands.length];
      args[i] = { storage, dtype, shape, steps, offset: start + offset };
    }
    return { kernel, blocks, parallel, args };
  });
  const [engine, threads] = [currentEngine(), currentThreads()];
  if (engine.runAll) engine.runAll(steps, threads);
  else for (const step of steps) engine.run(step, threads);
}
