// Recurrent layers that take one step a call, for loops that a program writes itself.
import { checkFlag, checkInteger, checkOptions } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import { range, sameShape } from "../../core/shape.js";
import type { Leaf, Tensor, TensorLike } from "../../dispatch/tensor.js";
import { zeros } from "../../ops/creation.js";
import { split } from "../../ops/joining.js";
import { refuseMask } from "../../ops/masks.js";
import { workingDtype } from "../../ops/operands.js";
import { cast, map } from "../../primitives/map.js";
import { CELLS, type Cell } from "./cells.js";
import type { Optional } from "./floats.js";
import { linear } from "./linear.js";
import { CONFIG } from "./members.js";
import { inputFor, Module } from "./module.js";
import { type DtypeOption, layerDtype, uniformParameter } from "./parameter.js";

/** The options of `LSTMCell` and `GRUCell`. */
export interface CellOptions extends DtypeOption {
  bias?: boolean;
}

/** One cell. The parameters have PyTorch's names. */
export abstract class CellLayer extends Module {
  weight_ih: Leaf;
  weight_hh: Leaf;
  bias_ih: Leaf | null;
  bias_hh: Leaf | null;
  /** @internal */
  declare readonly [CONFIG]: { readonly cell: Cell };

  /** @internal */
  protected constructor(
    cell: Cell,
    readonly inputSize: number,
    readonly hiddenSize: number,
    options?: CellOptions,
  ) {
    super();
    const op = `${cell.op}Cell`;
    const given = checkOptions(op, options, ["bias", "dtype"]);
    const [hasBias, dtype] = [checkFlag(op, "bias", given.bias, true), layerDtype(op, given.dtype)];
    const rows = cell.gates * checkInteger(op, "hiddenSize", hiddenSize, 1);
    const bound = hiddenSize ** -0.5;
    this.weight_ih = uniformParameter([rows, checkInteger(op, "inputSize", inputSize, 1)], bound, dtype);
    this.weight_hh = uniformParameter([rows, hiddenSize], bound, dtype);
    this.bias_ih = hasBias ? uniformParameter([rows], bound, dtype) : null;
    this.bias_hh = hasBias ? uniformParameter([rows], bound, dtype) : null;
    this[CONFIG] = { cell };
  }

  /** The next states, from the present ones or from zeros. */
  protected step(input: TensorLike, given: readonly TensorLike[] | null): readonly Tensor[] {
    const { gates, states, formula } = this[CONFIG].cell;
    const op = `${this[CONFIG].cell.op}Cell`;
    const prepare = (x: TensorLike): Tensor => refuseMask(op, inputFor(op, x, this.weight_ih));
    const x = prepare(input);
    if (x.ndim > 2 || x.shape.at(-1) !== this.inputSize) {
      throw misuse(op)`expected a vector of ${this.inputSize} features or a batch of them, got ${x}`;
    }
    const { dtype, device } = x;
    const shape = x.shape.with(-1, this.hiddenSize);
    const state = given?.map(prepare) ?? range(states).map(() => zeros(shape, { dtype, device }));
    if (state.some((part) => !sameShape(part.shape, shape))) {
      throw misuse(op)`a state must have shape ${shape}, got ${state}`;
    }
    const sums = [linear(x, this.weight_ih, this.bias_ih), linear(state[0], this.weight_hh, this.bias_hh)];
    const working = workingDtype(dtype);
    const operands = [...sums.flatMap((all) => split(all, gates, -1)), ...state].map((y) => cast(y, working));
    return map(formula(working), operands).map((y) => cast(y, dtype));
  }
}

/** One step of an LSTM. */
export class LSTMCell extends CellLayer {
  constructor(inputSize: number, hiddenSize: number, options?: CellOptions) {
    super(CELLS.lstm, inputSize, hiddenSize, options);
  }

  /** Returns the next `[h, c]`. The state starts at zero. */
  forward(x: TensorLike, state?: readonly [h: TensorLike, c: TensorLike] | null): [h: Tensor, c: Tensor] {
    if (state !== undefined && state !== null && !(Array.isArray(state) && state.length === 2)) {
      throw misuse("LSTMCell")`the state must be a pair [h, c], got ${quote(state)}`;
    }
    const [h, c] = this.step(x, state ?? null);
    return [h, c];
  }
}

/** One step of a GRU. */
export class GRUCell extends CellLayer {
  constructor(inputSize: number, hiddenSize: number, options?: CellOptions) {
    super(CELLS.gru, inputSize, hiddenSize, options);
  }

  /** Returns the next state, which starts at zero. */
  forward(x: TensorLike, state?: Optional): Tensor {
    return this.step(x, state === undefined || state === null ? null : [state])[0];
  }
}
