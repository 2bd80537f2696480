// State dicts: the flat objects of tensors in which modules and optimizers are saved.
import { context } from "../context.js";
import { isPlainObject } from "../core/checks.js";
import { isComplex } from "../core/dtype.js";
import { misuse, quote } from "../core/errors.js";
import { type Spec, sameShape } from "../core/shape.js";
import { checkReadable } from "../core/storage.js";
import { isWhole } from "../core/view.js";
import { unrecorded } from "../dispatch/no-grad.js";
import { Tensor } from "../dispatch/tensor.js";
import { copyInto } from "../primitives/in-place.js";
import { stopGradient } from "../primitives/layout.js";
import { cast, copy } from "../primitives/map.js";
import { transferred } from "./transfer.js";

/** Tensors by name, as `stateDict` gives them and `io.save` takes them. */
export type StateDict = Record<string, Tensor>;

/** A copy of a tensor's stored values, with no history and no mask. */
export const snapshot = (x: Tensor): Tensor => copy(stopGradient(x));

/** Throws unless the value is a plain object, as a state dict is. */
export function checkIsState(given: unknown): asserts given is Readonly<StateDict> {
  if (!isPlainObject(given)) throw misuse("loadStateDict")`expected a plain object of tensors, got ${quote(given)}`;
}

/** Whether a value can be copied into a tensor of this shape and dtype. */
export const fits = (x: unknown, spec: Spec): boolean =>
  x instanceof Tensor && sameShape(x.shape, spec.shape) && (isComplex(spec.dtype) || !isComplex(x.dtype));

/** Throws unless a state dict has exactly the expected keys, with tensors that fit. */
export function checkState(given: unknown, expected: ReadonlyMap<string, Spec>): asserts given is Readonly<StateDict> {
  checkIsState(given);
  const missing = [...expected.keys()].filter((key) => !Object.hasOwn(given, key));
  const extra = Object.keys(given).filter((key) => !expected.has(key));
  if (missing.length + extra.length > 0) {
    throw misuse("loadStateDict")`the keys do not match. Missing: ${missing}. Unexpected: ${extra}.`;
  }
  for (const [key, spec] of expected) {
    const x = given[key];
    if (!fits(x, spec)) throw misuse("loadStateDict")`${quote(key)} must be like ${spec}, got ${quote(x)}`;
    if (x.device === "cpu" && !context.tracer) checkReadable("loadStateDict", x.storage);
  }
}

/** Whether a tensor is all of an array that nothing writes to unseen, and that nothing will take back. */
export const mayShare = (x: Tensor): boolean =>
  x.device === "cpu" &&
  isWhole(x) &&
  !x.box &&
  !x.storage.hasUntrackedWrites &&
  !x.storage.owner &&
  x.storage.isReadable;

/** A checkpoint and the model that it was loaded into take the memory of one, until either is written. */
function copyOnWrite(source: Tensor, target: Tensor): void {
  const dtypes = new Set([source, source.storage, target, target.storage].map(({ dtype }) => dtype));
  const isLazy = dtypes.size === 1 && !context.tracer && !context.observer;
  if (isLazy && mayShare(source) && mayShare(target)) {
    target.storage.copyLazily(source.storage);
    target.storage.version++;
  } else copyInto(source, target);
}

/** Copies each source into its target. All are read, converted and moved before the first is written. */
export function copyAll(pairs: readonly (readonly [source: Tensor, target: Tensor])[]): void {
  const written = new Set(pairs.map(([, target]) => target.storage));
  unrecorded(() => {
    const sources = pairs.map(([x, { dtype, device }]) => {
      if (x.device !== device) return transferred("loadStateDict", cast(x, dtype), device);
      return written.has(x.storage) ? copy(x) : x;
    });
    for (const [i, [, target]] of pairs.entries()) copyOnWrite(sources[i], target);
  });
}
