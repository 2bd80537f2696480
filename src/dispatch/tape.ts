// The record of a computation that reverse mode walks. It holds no values but those that gradient rules need.
import { context } from "../context.js";
import { type DType, isInexact } from "../core/dtype.js";
import type { Shape } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import type { Application, Primitive, Saved } from "./primitive.js";
import type { Tensor } from "./tensor.js";

let made = 0;

/** A number that is above the `id` of every variable and node so far. */
export const nextTapeId = (): number => made;

/** Something that has a gradient: a leaf, or an output of a node. */
export class Variable {
  readonly id = made++;
  readonly shape: Shape;
  readonly dtype: DType;
  readonly device: Device;
  name: string | null = null;
  /** `null` stands for zeros. */
  gradient: Tensor | null = null;
  /** Whether a pass or an assignment has given it a gradient since the last `zeroGrad`. */
  wasReached = false;
  /** Whether the program has been handed `gradient`, whose memory may then not be used again. */
  isExposed = false;
  /** Whether the gradient of this intermediate result is kept in training too. */
  retainsGradient = false;
  /** Whether an op made it for its own use. */
  isInternal = false;
  /** Whether the latest pass let go of its gradient. */
  wasReleased = false;
  /** Whether it belongs to an `nn.parameter`. */
  isParameter = false;

  constructor(
    x: Tensor,
    readonly node: TapeNode | null = null,
  ) {
    this.shape = x.shape;
    this.dtype = x.dtype;
    this.device = x.storage.device;
  }
}

const NOTHING: readonly never[] = [];

/** One recorded application of a primitive. */
export class TapeNode<Params = unknown> implements Saved<Params> {
  readonly id = made++;
  readonly params: Params;
  readonly outputs: readonly Variable[];
  kept: readonly Tensor[];
  /** The sum of the versions of what is kept, which any write makes larger. */
  versions: number;
  /** Whether a pass has let go of what was kept. */
  isReleased = false;
  /** Computes again the values that a checkpoint took from `kept`. */
  restore: (() => void) | null = null;
  /** The last walk that came by. */
  visitor: object | null = null;

  constructor(
    readonly primitive: Primitive<Params>,
    application: Application<Params>,
    readonly inputs: readonly (Variable | null)[],
  ) {
    this.params = application.params;
    this.outputs = application.outputs.map((output) => new Variable(output, this));
    this.kept = primitive.derivative?.keep?.(application, inputs.map(Boolean)) ?? NOTHING;
    this.versions = this.currentVersions();
    context.observer?.node?.(this);
  }

  /** Differs from `versions` if a kept value has been overwritten. */
  currentVersions(): number {
    let sum = 0;
    for (let i = 0; i < this.kept.length; i++) sum += this.kept[i].storage.version;
    return sum;
  }

  /** Replaces the kept values. */
  keep(kept: readonly Tensor[], restore: TapeNode["restore"] = null): void {
    this.kept = kept;
    this.restore = restore;
    this.versions = this.currentVersions();
  }

  /** Lets go of the kept values for good. */
  release(): void {
    this.keep(NOTHING);
    this.isReleased = true;
  }
}

/**
 * Applies a primitive with `run`, and records that. `attach` joins each output that can have a gradient with its
 * variable. Gives `null` if `run` does.
 */
export function applyRecorded<Params>(
  primitive: Primitive<Params>,
  inputs: readonly Tensor[],
  params: Params,
  sources: readonly (Variable | null)[],
  run: (primitive: Primitive<Params>, inputs: readonly Tensor[], params: Params) => readonly Tensor[] | null,
  attach: (y: Tensor, variable: Variable) => Tensor,
): readonly Tensor[] | null {
  if (primitive.kind === "graph") {
    const linear = primitive.linearize(params, sources.map(Boolean));
    const outputs = run(primitive, inputs, linear.params) ?? [];
    const used = sources.map((source, i) => (linear.needs[i] ? source : null));
    const node = new TapeNode(primitive, { inputs, outputs, params: linear.params }, used);
    return linear.varies.map((varies, i) => (varies ? attach(outputs[i], node.outputs[i]) : outputs[i]));
  }
  const outputs = run(primitive, inputs, params);
  if (!outputs || !primitive.derivative || !outputs.some((y) => isInexact(y.dtype))) return outputs;
  const node = new TapeNode(primitive, { inputs, outputs, params }, sources);
  return outputs.map((y, i) => (isInexact(y.dtype) ? attach(y, node.outputs[i]) : y));
}
