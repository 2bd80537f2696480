// What every transform is made of: a level, and the boxes that it puts around tensors.
import { context, withContext } from "../context.js";
import type { Spec } from "../core/shape.js";
import { placeholder } from "./devices.js";
import { nextLevelNumber } from "./no-grad.js";
import type { Primitive } from "./primitive.js";
import type { Tensor } from "./tensor.js";

/** What a transform has put around a tensor. Each kind of level adds its own fields. */
export interface Box {
  readonly level: Level;
  readonly inner: Tensor;
}

/** One use of a transform. */
export abstract class Level<OwnBox extends Box = Box> {
  readonly number = nextLevelNumber();
  isOpen = false;
  /** The level that was running when this one began to. */
  outer: Level | null = null;
  /** Whether it takes part in random draws, which have no input in its boxes. */
  readonly seesDraws: boolean = false;

  /** Applies a primitive to inputs of which some are in this level's boxes, and none in a newer level's. */
  abstract apply<Params>(primitive: Primitive<Params>, inputs: readonly Tensor[], params: Params): readonly Tensor[];

  /** The tensor that a box stands for where the transform does not matter. */
  peel(box: Box, _op: string): Tensor {
    return box.inner;
  }

  /** Runs the transformed function. */
  run<T>(work: () => T): T {
    const { isOpen } = this;
    if (!isOpen) this.outer = context.level;
    this.isOpen = true;
    try {
      return withContext({ level: this }, work);
    } finally {
      this.isOpen = isOpen;
    }
  }

  /** The box around a tensor, if it is this level's. */
  boxOf(x: Tensor): OwnBox | null {
    return x.box?.level === this ? (x.box as OwnBox) : null;
  }

  /** What this level's box holds, or any other tensor as it is. */
  innerOf(x: Tensor): Tensor {
    return this.boxOf(x)?.inner ?? x;
  }

  protected wrap(contents: Omit<OwnBox, "level">, spec: Spec = contents.inner): Tensor {
    const x = placeholder(spec, contents.inner.storage.device);
    x.box = { ...contents, level: this };
    return x;
  }
}

/** The tensor under all transforms, whose storage holds the values. */
export function unboxed(op: string, x: Tensor): Tensor {
  let inner = x;
  while (inner.box) inner = inner.box.level.peel(inner.box, op);
  return inner;
}
