// Choosing kernels, blocks and arguments takes longer than many launches do, and gives the same answer for the same
// layouts. So the launches of a call are written down once, and replayed on each call's own storages.
import { DTYPES } from "../core/dtype.js";
import { sameShape } from "../core/shape.js";
import { provide, reclaim } from "../core/spares.js";
import { NO_ARRAY, Storage } from "../core/storage.js";
import type { View } from "../core/view.js";
import type { Engine, Launch } from "../engines/engine.js";
import { record } from "../engines/launch.js";
import { currentEngine, currentThreads } from "../engines/select.js";
import type { Call, Primitive } from "./primitive.js";

const MOST_PLANS = 2048;

interface Plan {
  readonly engine: Engine;
  readonly primitive: Primitive;
  readonly variant: unknown;
  readonly layout: readonly number[];
  /** On stand-ins at offset 0. `null` if the call needs JavaScript, which cannot be replayed on other storages. */
  readonly launches: readonly Launch[] | null;
  /** The stand-in of each operand, and then the working memory. */
  readonly storages: readonly Storage[];
}

/** By the hash of their layout. */
const plans = new Map<number, Plan[]>();
let planCount = 0;

function layoutOf(operands: readonly View[], threads: number): number[] {
  const layout = [threads];
  for (const { dtype, shape, steps } of operands) {
    layout.push(DTYPES[dtype].code, shape.length);
    for (let axis = 0; axis < shape.length; axis++) layout.push(shape[axis], steps[axis]);
  }
  return layout;
}

function makePlan({ primitive, params, inputs }: Call, operands: readonly View[]): Pick<Plan, "launches" | "storages"> {
  const standIns = operands.map(
    ({ dtype, shape, steps }): View => ({ storage: new Storage(dtype, 0, NO_ARRAY), dtype, shape, steps, offset: 0 }),
  );
  const steps = record(() =>
    primitive.kernel?.(standIns.slice(0, inputs.length), standIns.slice(inputs.length), params),
  );
  if (!steps.every((step) => "kernel" in step)) return { launches: null, storages: [] };
  const views = [...standIns, ...steps.flatMap(({ args }) => args.filter((arg) => typeof arg !== "number"))];
  return { launches: steps, storages: [...new Set(views.map(({ storage }) => storage))] };
}

function planFor(call: Call, operands: readonly View[], variant: unknown): Plan {
  const engine = currentEngine();
  const layout = layoutOf(operands, currentThreads());
  let hash = 0;
  for (let i = 0; i < layout.length; i++) hash = (Math.imul(hash, 31) + layout[i]) & 0x3fffffff;
  const known = plans
    .get(hash)
    ?.find(
      (plan) =>
        plan.variant === variant &&
        plan.primitive === call.primitive &&
        plan.engine === engine &&
        sameShape(plan.layout, layout),
    );
  if (known) return known;
  if (++planCount > MOST_PLANS) {
    plans.clear();
    planCount = 1;
  }
  const plan = { engine, primitive: call.primitive, variant, layout, ...makePlan(call, operands) };
  plans.set(hash, [plan, ...(plans.get(hash) ?? [])]);
  return plan;
}

/**
 * Runs a call from its plan, and returns false if it can have none. `variant` is all that it takes from its parameters.
 */
export function runPlanned(call: Call, variant: unknown): boolean {
  const operands = [...call.inputs, ...call.outputs];
  const { launches, storages, engine } = planFor(call, operands, variant);
  if (!launches) return false;
  const { scalars } = (call.params ?? {}) as { scalars?: readonly number[] };
  const working: Storage[] = [];
  for (let i = operands.length; i < storages.length; i++) {
    working.push(new Storage(storages[i].dtype, storages[i].size, NO_ARRAY));
    provide(working[working.length - 1]);
  }
  for (const { kernel, blocks, parallel, args: planned } of launches) {
    const args = planned.slice();
    for (let i = 0; i < args.length; i++) {
      const arg = args[i];
      if (typeof arg === "number") {
        if (scalars && kernel.parameters[i].name === "scalars") args[i] = scalars[kernel.parameters[i].index];
        continue;
      }
      const { dtype, shape, steps } = arg;
      const place = storages.indexOf(arg.storage);
      const own = operands[place];
      // The real parts of a complex view are twice as far from the start, in their own elements.
      const offset = own ? arg.offset + own.offset * (own.dtype === dtype ? 1 : 2) : arg.offset;
      args[i] = { storage: own?.storage ?? working[place - operands.length], dtype, shape, steps, offset };
    }
    engine.run({ kernel, blocks, parallel, args }, currentThreads());
  }
  for (const storage of working) reclaim(storage);
  return true;
}
