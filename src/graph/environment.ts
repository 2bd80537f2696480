// The tensors that stand for a graph's values while its calls are made again.
import { misuse } from "../core/errors.js";
import { apply } from "../dispatch/apply.js";
import { perform } from "../dispatch/devices.js";
import { unboxed } from "../dispatch/level.js";
import { unrecorded } from "../dispatch/no-grad.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { GraphCall, Value } from "./graph.js";

/** Gives each value its tensor. */
export class Environment extends Map<Value, Tensor> {
  /** The tensor of a value that an input or an earlier call has given. */
  tensorOf(value: Value): Tensor {
    const x = this.get(value);
    if (!x) throw misuse("compile")`${value} was not made by an op, so its graph cannot be transformed`;
    return x;
  }

  /** Makes a call, as the program did, or on other inputs. */
  replay(call: GraphCall, given = call.inputs.map((value) => this.tensorOf(value))): void {
    const { primitive, params, outputs, isInPlace, isMuted } = call;
    if (isInPlace) {
      const targets = outputs.map((value) => unboxed("set", this.tensorOf(value)));
      unrecorded(() =>
        perform({ primitive, params, inputs: given.map((x) => unboxed("set", x)), outputs: targets }, true),
      );
      return;
    }
    const made = isMuted ? unrecorded(() => apply(primitive, given, params)) : apply(primitive, given, params);
    for (let i = 0; i < outputs.length; i++) this.set(outputs[i], made[i]);
  }
}
