import * as pb from "pullback";
import type { Term } from "./parse.js";

/** A value in a computation, and the places in the list of those that it is computed from. */
export interface Step {
  readonly label: string;
  readonly kind: "variable" | "constant" | "op";
  readonly value: pb.Tensor;
  readonly inputs: readonly number[];
}

/** Evaluates an expression, and leaves its gradient in each variable. Gives the steps, the result last. */
export function differentiate(expression: Term, variables: ReadonlyMap<string, pb.Tensor>): Step[] {
  const steps: Step[] = [];
  const evaluate = ({ label, operands, apply }: Term): number => {
    const [inputs, variable] = [operands.map(evaluate), variables.get(label)];
    const earlier = steps.findIndex(({ value }) => value === variable);
    if (earlier >= 0) return earlier;
    const value = variable ?? apply?.(...inputs.map((input) => steps[input].value)) ?? pb.array(Number(label));
    return steps.push({ label, kind: variable ? "variable" : apply ? "op" : "constant", value, inputs }) - 1;
  };
  const { value } = steps[evaluate(expression)];
  if (value.requiresGrad) value.backward();
  return steps;
}

/** A number to so many digits. */
export function shown(x: pb.Tensor, digits: number): string {
  const rounded = Number(x.item().toPrecision(digits));
  const isExtreme = Math.abs(rounded) >= 1e6 || (rounded !== 0 && Math.abs(rounded) < 1e-3);
  return (isExtreme ? rounded.toExponential() : `${rounded}`).replace("Infinity", "∞");
}
