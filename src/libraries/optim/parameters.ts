import { isInexact } from "../../core/dtype.js";
import { misuse, quote } from "../../core/errors.js";
import { Tensor } from "../../dispatch/tensor.js";
import { hasHistory } from "../../ops/gradients.js";

/** The tensors of a list, each of which must be a float leaf that is not in `seen` yet. */
export function checkParameters(op: string, given: unknown, seen = new Set<Tensor>()): Tensor[] {
  const isList =
    !(given instanceof Tensor) && typeof (given as Iterable<unknown> | null)?.[Symbol.iterator] === "function";
  if (!isList) throw misuse(op)`expected an array of parameters, such as model.parameters(), got ${quote(given)}`;
  return Array.from(given as Iterable<unknown>, (x) => {
    if (!(x instanceof Tensor) || hasHistory(x) || !isInexact(x.dtype)) {
      throw misuse(op)`a parameter must be a float tensor without a history, got ${quote(x)}`;
    }
    if (seen.has(x)) throw misuse(op)`the parameter ${x} is listed twice`;
    seen.add(x);
    return x;
  });
}
