// What running a function on tensors without values leaves behind.
import { isReached } from "../autodiff/gradients.js";
import { NO_ARRAY, nextStorageId, Storage } from "../core/storage.js";
import { relayout, type View, wholeView } from "../core/view.js";
import { placeholder } from "../dispatch/devices.js";
import type { Call } from "../dispatch/primitive.js";
import { nextTapeId, type Variable } from "../dispatch/tape.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { Effect, Tracer } from "../dispatch/tracing.js";
import { copying } from "../formulas/mapping.js";
import { mapPrimitive } from "../primitives/map.js";

/** A call in a trace. Unless it is in place, its outputs are whole storages that nothing has written before. */
export interface TracedCall<Params = unknown> extends Call<Params> {
  readonly isInPlace: boolean;
  /** Equal calls are merged only within an era. */
  readonly era: number;
}

/** What a function does to the gradient of a variable from outside it. */
export interface GradientUse {
  /** The variable that it has in each run, given the tensors passed. */
  readonly owner: (args: readonly Tensor[]) => Variable;
  /** Stands for the gradient that the variable comes with, if that is used. */
  readonly before: Tensor | null;
  /** The gradient that it is left with. */
  after: Tensor | null;
}

const plainView = (view: View): View => relayout(view, view.shape, view.steps);

/** Collects calls, and all that decides whether they may be replayed. */
export class Trace implements Tracer {
  readonly mayBeTransformed = false;
  readonly calls: TracedCall[] = [];
  readonly guards: ((args: readonly Tensor[]) => boolean)[] = [];
  readonly effects: Effect[] = [];
  readonly gradients = new Map<Variable, GradientUse>();
  readonly assigned = new Set<object>();
  readonly lasting = new Set<Storage>();
  /** The storages that calls have made. */
  readonly made = new Set<Storage>();
  /** Variables and nodes from this id on belong to the trace. */
  readonly firstTapeId = nextTapeId();
  private readonly firstStorageId = nextStorageId();
  private readonly noticed = new Set<Tensor>();
  private readonly restorers: (() => void)[] = [];
  private era = 0;

  /** `standIns` take the places of `args`. */
  constructor(
    private readonly standIns: readonly Tensor[] = [],
    private args: readonly Tensor[] = [],
  ) {}

  add({ primitive, params, inputs, outputs }: Call, isInPlace: boolean): void {
    for (const { storage } of outputs) {
      if (!isInPlace) this.made.add(storage);
      else if (storage.id >= this.firstStorageId && !this.made.has(storage) && !this.lasting.has(storage)) {
        this.remake(storage);
      }
    }
    this.calls.push({
      primitive,
      params,
      inputs: inputs.map(plainView),
      outputs: outputs.map(plainView),
      isInPlace,
      era: this.era,
    });
  }

  /** A tensor made from data inside the function, and then written, must start from that data in every run. */
  private remake(storage: Storage): void {
    const { dtype, size, array, device, handle } = storage;
    const original = Object.assign(new Storage(dtype, size, array, device), { handle });
    Object.assign(storage, { array: NO_ARRAY, handle: null, address: 0 });
    this.made.add(storage);
    const [inputs, outputs] = [original, storage].map((own) => [wholeView(own, [size])]);
    const params = copying(dtype);
    this.calls.unshift({ primitive: mapPrimitive, params, inputs, outputs, isInPlace: false, era: 0 });
  }

  notice(x: Tensor): void {
    const { storage, variable, invalid } = x;
    if (storage.id >= this.firstStorageId || this.noticed.has(x) || (variable?.node?.id ?? 0) >= this.firstTapeId) {
      return;
    }
    this.noticed.add(x);
    this.guards.push(() => x.storage === storage && x.variable === variable && x.invalid === invalid);
  }

  guard(read: () => unknown): void {
    const value = read();
    this.guards.push(() => Object.is(read(), value));
  }

  beforeRun(effect: Effect): void {
    this.effects.push(effect);
  }

  forgetCommonWork(): void {
    this.era++;
  }

  touchGradient(variable: Variable, isRead: boolean): void {
    if (variable.id >= this.firstTapeId || this.gradients.has(variable)) return;
    const index = this.standIns.findIndex((x) => x.variable === variable);
    const owner = (args: readonly Tensor[]): Variable => (index < 0 ? variable : (args[index].variable as Variable));
    const wasReached = isRead && isReached(owner(this.args));
    if (isRead) this.guards.push((args) => isReached(owner(args)) === wasReached);
    const before = wasReached ? placeholder(variable, variable.device) : null;
    if (before) this.lasting.add(before.storage);
    const use: GradientUse = { owner, before, after: null };
    this.gradients.set(variable, use);
    const state = {
      gradient: variable.gradient,
      wasReached: variable.wasReached,
      isExposed: variable.isExposed,
      spare: variable.spare,
    };
    Object.assign(variable, { gradient: before, wasReached, isExposed: false });
    this.restorers.push(() => {
      use.after = isReached(variable) ? variable.gradient : null;
      Object.assign(variable, state);
    });
  }

  /** Gives variables their real gradients back. Call it however the function ends. */
  close(): void {
    for (const restore of this.restorers.splice(0)) restore();
    this.args = [];
  }
}
