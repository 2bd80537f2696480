// The cache of traces behind a compiled function. `specialization.ts` makes and runs one.
import { context } from "../context.js";
import { getDefaultDtype } from "../core/dtype.js";
import { type Key, sameKey } from "../dispatch/key.js";
import { isComposite } from "./containers.js";
import { holdsTensors, PlaceMap } from "./fields.js";
import { Inputs } from "./inputs.js";
import { isCopyable } from "./private-fields.js";
import { type Specialization, specialize } from "./specialization.js";

const MOST_TRACES = 32;
/** After this many traces, a function that is traced in most calls is worth a warning. */
const TRACES_BEFORE_WARNING = 12;
/** Tracing costs as much as dozens of uncompiled calls. So after a first burst, it takes this many calls to earn one. */
const CALLS_PER_TRACE = 64;
const MOST_CREDIT = 2 * MOST_TRACES * CALLS_PER_TRACE;

/** The traces of one function. */
export class Traces {
  /** The latest used comes first. */
  private readonly cache: { signature: Key; traced: Specialization }[] = [];
  private readonly changing = new PlaceMap<true>();
  private readonly copiedClasses = new WeakSet<object>();
  private calls = 0;
  private misses = 0;
  private credit = MOST_CREDIT;
  private hasWarned = false;

  constructor(
    private readonly f: (args: never[]) => unknown,
    private readonly name: string,
  ) {}

  /** What runs in the function's place for these arguments, or why nothing does, and all that the call is given. */
  find(args: readonly unknown[]): [Specialization["compiled"], Inputs] {
    this.calls++;
    this.credit = Math.min(this.credit + 1, MOST_CREDIT);
    return this.findOrTrace(args);
  }

  private findOrTrace(args: readonly unknown[]): [Specialization["compiled"], Inputs] {
    const { cache } = this;
    const given = new Inputs(this.copiedClasses);
    const signature: Key = [context.mutedUpTo >= 0, context.level !== null, getDefaultDtype()];
    given.add(args, signature, false);
    for (const [index, entry] of cache.entries()) {
      const inputs = sameKey(entry.signature, signature) && entry.traced.guards.admit(given);
      if (!inputs) continue;
      if (index > 0) cache.unshift(...cache.splice(index, 1));
      return [entry.traced.compiled, inputs];
    }
    const renewed = signature.find((part, i) => this.isRenewed(part, i));
    if (renewed) {
      this.copiedClasses.add(Object.getPrototypeOf(renewed));
      return this.findOrTrace(args);
    }
    this.countMiss();
    if (this.credit < CALLS_PER_TRACE) return ["its arguments or the fields that it reads keep changing", given];
    const inputs = new Inputs(this.copiedClasses);
    const traced = specialize(this.f, args, inputs, this.changing);
    this.credit -= CALLS_PER_TRACE;
    if (cache.unshift({ signature, traced }) > MOST_TRACES) cache.pop();
    return [traced.compiled, inputs];
  }

  /** Whether a part of a signature is an instance, such as a batch, in whose place a trace had another of its class. */
  private isRenewed(part: unknown, index: number): boolean {
    if (!isComposite(part)) return false;
    const isSibling = (other: unknown): boolean =>
      other !== part && isComposite(other) && Object.getPrototypeOf(other) === Object.getPrototypeOf(part);
    return this.cache.some(({ signature }) => isSibling(signature[index])) && isCopyable(part) && holdsTensors(part);
  }

  private countMiss(): void {
    if (++this.misses < TRACES_BEFORE_WARNING || this.misses <= this.calls / 2 || this.hasWarned) return;
    this.hasWarned = true;
    console.warn(
      `compile: ${this.name || "a function"} has been traced in ${this.misses} of ${this.calls} calls. ` +
        "Keep shapes the same, and hold numbers that change, in arguments or in fields, as tensors.",
    );
  }
}
