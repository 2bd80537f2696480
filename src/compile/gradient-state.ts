// The gradients of variables from outside a trace, which a compiled function takes as inputs and leaves as outputs.
import { isReached, setGradient } from "../autodiff/gradients.js";
import type { Variable } from "../dispatch/tape.js";
import type { Tensor } from "../dispatch/tensor.js";

/** All of a variable's gradient that decides what a function does with it. */
export const conditionOf = (variable: Variable): "none" | "zeros" | "reached" =>
  !variable.gradient ? "none" : isReached(variable) ? "reached" : "zeros";

type Fields = Pick<Variable, "gradient" | "wasReached" | "isExposed" | "wasReleased">;

/** A variable while a trace has its gradient. */
export class TracedGradient {
  /** Whether the variable comes with zeros that were only read. */
  readonly isUnreached: boolean;
  private readonly real: Fields;

  /** `before` stands for the gradient that the variable comes with, if that is used. */
  constructor(
    readonly variable: Variable,
    readonly before: Tensor | null,
    wasReached: boolean,
  ) {
    const { gradient, isExposed, wasReleased } = variable;
    this.isUnreached = before !== null && !wasReached;
    this.real = { gradient, wasReached: variable.wasReached, isExposed, wasReleased };
    Object.assign(variable, { gradient: before, wasReached, isExposed: false, wasReleased: false });
  }

  /** Gives the variable its real gradient back. */
  restore(): void {
    Object.assign(this.variable, this.real);
  }
}

/**
 * The function that leaves a real variable as a traced one is now. It is given the gradient that the run made, unless
 * there is none or it `isInPlace`.
 */
export function gradientWriter(traced: Variable, isInPlace: boolean): (real: Variable, made: Tensor | null) => void {
  const [wasReached, { wasReleased }] = [isReached(traced), traced];
  return (real, made) => {
    if (!isInPlace) setGradient(real, made);
    if (made) made.storage.owner = real;
    real.wasReached = wasReached;
    real.wasReleased = wasReleased;
  };
}

/** A run counts its writes before it makes them. If it threw before it reached a gradient of zeros, this takes that back. */
export function forgetPlannedWrite({ gradient, wasReached }: Variable): void {
  if (gradient && !wasReached) gradient.storage.version = 0;
}
