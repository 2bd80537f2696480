// Four ops that show the form. `backward` may be called directly, after `forward` on the same instance.
import { checkInteger } from "../../core/checks.js";
import { misuse } from "../../core/errors.js";
import { checkAxis, type Shape, sameShape } from "../../core/shape.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { validityOf } from "../../ops/masks.js";
import { asTensor } from "../../ops/operands.js";
import { Op } from "./op.js";

/** What `forward` has left for `backward`. */
function remembered<T>(op: string, memory: T | undefined): T {
  if (memory === undefined) throw misuse(op)`backward needs what forward saw. Call forward on this instance first.`;
  return memory;
}

/** The mean of all valid elements. */
export class Mean extends Op {
  private input?: Tensor;

  forward(x: TensorLike): Tensor {
    this.input = asTensor("Mean", x);
    return this.input.mean();
  }

  override backward(grad: TensorLike): Tensor {
    const x = remembered("Mean", this.input);
    const given = asTensor("Mean", grad);
    const share = given.div(x.invalid ? validityOf(x).sum() : x.size).broadcastTo(x.shape);
    return x.invalid ? share.maskedFill(x.invalid, 0) : share.clone();
  }
}

/** The same elements under another shape. */
export class Reshape extends Op {
  private shape?: Shape;

  forward(x: TensorLike, shape: Shape): Tensor {
    const source = asTensor("Reshape", x);
    this.shape = source.shape;
    return source.reshape(shape);
  }

  override backward(grad: TensorLike): Tensor {
    return asTensor("Reshape", grad).reshape(remembered("Reshape", this.shape));
  }
}

/** Equal parts along an axis. */
export class Split extends Op {
  private cut?: { readonly axis: number; readonly parts: number; readonly shape: Shape };

  forward(x: TensorLike, parts: number, axis = -1): Tensor[] {
    const source = asTensor("Split", x);
    const pieces = source.split(checkInteger("Split", "parts", parts, 1), axis);
    this.cut = { axis: checkAxis("Split", axis, source), parts, shape: pieces[0].shape };
    return pieces;
  }

  /** Zeros, but for `grad` in the place of part number `index`. */
  override backward(grad: TensorLike, index: number): Tensor {
    const { axis, parts, shape } = remembered("Split", this.cut);
    const given = asTensor("Split", grad);
    if (checkInteger("Split", "index", index, 0) >= parts) {
      throw misuse("Split")`index ${index} is not among ${parts} parts`;
    }
    if (!sameShape(given.shape, shape)) {
      throw misuse("Split")`the gradient of a part must have shape ${shape}, got ${given}`;
    }
    return given.pad(shape.map((length, i) => (i === axis ? [index * length, (parts - 1 - index) * length] : [0, 0])));
  }
}

/** Repeats each element along a new last axis. */
export class Repeat extends Op {
  forward(x: TensorLike, repeats: number): Tensor {
    return asTensor("Repeat", x)
      .unsqueeze(-1)
      .repeat(checkInteger("Repeat", "repeats", repeats, 0), -1);
  }

  override backward(grad: TensorLike): Tensor {
    return asTensor("Repeat", grad).sum(-1);
  }
}
