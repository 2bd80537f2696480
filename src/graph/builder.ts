// Turns calls on tensors into calls on values. It keeps no tensor alive but those that came from outside.
import { context } from "../context.js";
import { NO_ARRAY, Storage } from "../core/storage.js";
import { sameView } from "../core/view.js";
import { nextLevelNumber } from "../dispatch/no-grad.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { TensorCall } from "../dispatch/tracing.js";
import { stopGradientPrimitive } from "../primitives/layout.js";
import type { GraphCall, Value } from "./graph.js";

/** Collects the calls of a graph. */
export class GraphBuilder {
  /** Its place among the transforms. */
  readonly level = nextLevelNumber();
  readonly calls: GraphCall[] = [];
  /** The tensors that came from outside, in the order of their first use. */
  readonly captured = new Map<Value, Tensor>();
  /** By the ids of tensors and of storages. */
  private readonly values = new Map<number, Value>();
  private readonly standIns = new Map<number, Storage>();
  /** The values in each storage that was declared or made, as opposed to captured. */
  private readonly own = new Map<Storage, Value[]>();

  /** The value of a tensor that the graph takes or makes. */
  declare(x: Tensor): Value {
    const value = this.define(x);
    if (!this.own.has(value.storage)) this.own.set(value.storage, [value]);
    return value;
  }

  /** What stands for a storage in the graph, if the graph has met it. */
  standInOf(storage: Storage): Storage | undefined {
    return this.standIns.get(storage.id);
  }

  /** Whether a tensor lies in a storage that the graph takes or makes. */
  owns(x: Tensor): boolean {
    return this.own.has(this.standInOf(x.storage) as Storage);
  }

  /** The value of any tensor. One from outside is captured. */
  valueOf(x: Tensor): Value {
    const known = this.values.get(x.id);
    if (known && known.storage === this.standInOf(x.storage)) return known;
    const value = this.define(x);
    const others = this.own.get(value.storage);
    if (!others) this.capture(value, x);
    // A tensor that no call gave is another one without its history.
    const twin = others?.findLast((other) => other !== value && sameView(other, value));
    if (twin) this.append({ primitive: stopGradientPrimitive, params: null, isInPlace: false }, [twin], [value]);
    return value;
  }

  /** Writes a call down. */
  add(call: TensorCall): void {
    const inputs = call.inputs.map((x) => this.valueOf(x));
    const isView = call.primitive.kind === "view";
    const outputs = call.outputs.map((y) =>
      call.isInPlace ? this.valueOf(y) : isView ? this.define(y) : this.declare(y),
    );
    this.append(call, inputs, outputs);
  }

  protected capture(value: Value, x: Tensor): void {
    this.captured.set(value, x);
  }

  protected append(
    { primitive, params, isInPlace }: Pick<GraphCall, "primitive" | "params" | "isInPlace">,
    inputs: readonly Value[],
    outputs: readonly Value[],
  ): void {
    const isMuted = context.mutedUpTo >= this.level;
    this.calls.push({ primitive, params, inputs, outputs, isInPlace, isMuted, region: context.region });
  }

  private define({ id, storage: real, shape, steps, offset, dtype }: Tensor): Value {
    const storage = this.standInOf(real) ?? new Storage(real.dtype, real.size, NO_ARRAY, real.device);
    const value: Value = { storage, dtype, shape, steps, offset };
    this.standIns.set(real.id, storage);
    this.values.set(id, value);
    this.own.get(storage)?.push(value);
    return value;
  }
}
