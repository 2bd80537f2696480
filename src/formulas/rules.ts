// Functions that are written as expressions, but have derivatives of their own. One definition then serves every engine
// and the GPU, and its approximations and branches are never differentiated.
import { Expr } from "./expr.js";

/** `d` times the derivative by each argument, where `y` is the result. */
export type Rule = (d: Expr, y: Expr, a: Expr, b: Expr, c: Expr) => readonly (Expr | null)[];

const rules: Rule[] = [];

/** The rule that a "withRule" line names by its value. */
export const ruleAt = (index: number): Rule => rules[index];

/**
 * A function of up to three floats, from its value and its rule.
 * @example const softplus = withDerivative((x) => x.call("logaddexp", 0), (d, _, x) => [d.mul(x.call("sigmoid"))]);
 */
export function withDerivative<Args extends [Expr, ...Expr[]]>(
  value: (...args: Args) => Expr,
  rule: Rule,
): (...args: Args) => Expr {
  const index = rules.push(rule) - 1;
  return (...args) => new Expr("withRule", args[0].dtype, [value(...args), ...args], index);
}
