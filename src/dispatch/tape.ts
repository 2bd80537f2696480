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
  /** A gradient that a compiled function made and the program never saw, whose memory can be used again. */
  spare: Tensor | null = null;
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
  /** What stands in for `kept`: nothing, once a pass has let go of it, or a way to compute it again. */
  absence: "released" | (() => void) | null = null;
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

  /** Drops the kept values. */
  letGo(absence: TapeNode["absence"]): void {
    if (this.kept.length === 0 && absence !== "released") return;
    this.kept = NOTHING;
    this.absence = absence;
  }
}

/** Records an application. Returns the variable of each output, or `null` for one that can have no gradient. */
export function recordNode<Params>(
  primitive: Primitive<Params>,
  application: Application<Params>,
  inputs: readonly (Variable | null)[],
): readonly (Variable | null)[] {
  const { outputs } = application;
  if (!primitive.derivative || !outputs.some((output) => isInexact(output.dtype))) return outputs.map(() => null);
  return new TapeNode(primitive, application, inputs).outputs.map((y) => (isInexact(y.dtype) ? y : null));
}
