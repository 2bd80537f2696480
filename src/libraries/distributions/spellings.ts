// Parameters that may be given in one of several ways, as `{ probs }` or `{ logits }`.
import { checkOptions, isPlainObject } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import type { TensorLike } from "../../dispatch/tensor.js";
import type { DistributionOptions } from "./distribution.js";

/** An object with exactly one of the names, or a bare value for the first of them. */
export type OneOf<Name extends string> =
  | TensorLike
  | {
      [Given in Name]: Record<Given, TensorLike> & Partial<Record<Exclude<Name, Given>, never>> & DistributionOptions;
    }[Name];

/** The name that was used, its value, and the options from beside it or from after it. */
export function spelled<Name extends string>(
  op: string,
  names: readonly Name[],
  given: OneOf<Name>,
  after?: DistributionOptions,
): [name: Name, value: TensorLike, options: DistributionOptions | undefined] {
  if (!isPlainObject(given)) return [names[0], given as TensorLike, after];
  const fields = checkOptions<Record<string, unknown>>(op, given, [...names, "validateArgs"]);
  const used = names.filter((name) => fields[name] !== undefined && fields[name] !== null);
  if (used.length !== 1) throw misuse(op)`give exactly one of ${names.join(", ")}, as in { ${names[0]}: … }`;
  const options = { validateArgs: fields.validateArgs as boolean, ...checkOptions(op, after, ["validateArgs"]) };
  return [used[0], fields[used[0]] as TensorLike, options];
}
