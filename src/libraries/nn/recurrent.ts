// Recurrent layers. A step is one matrix product and one formula for all its gates.
import { checkChoice, checkFlag, checkInteger, checkNumber, checkOptions } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import { range, sameShape } from "../../core/shape.js";
import type { Leaf, Tensor, TensorLike } from "../../dispatch/tensor.js";
import { scanTensors } from "../../graph/control/scan.js";
import { zeros } from "../../ops/creation.js";
import { concatenate, stack } from "../../ops/joining.js";
import { refuseMask } from "../../ops/masks.js";
import { asIndices } from "../../ops/operands.js";
import { where } from "../../ops/where.js";
import { replaceWhere } from "../../primitives/arithmetic.js";
import { map } from "../../primitives/map.js";
import { iota } from "../../primitives/sequences.js";
import { CELLS, type Cell } from "./cells.js";
import { dropout } from "./dropout.js";
import type { Optional } from "./floats.js";
import { linear } from "./linear.js";
import { CONFIG } from "./members.js";
import { inputFor, Module } from "./module.js";
import { type DtypeOption, layerDtype, uniformParameter } from "./parameter.js";

/** The options of a recurrent layer. */
export interface RecurrentOptions extends DtypeOption {
  numLayers?: number;
  bias?: boolean;
  /** Whether input is [batch, time, features] rather than [time, batch, features]. */
  batchFirst?: boolean;
  /** Between layers. */
  dropout?: number;
  bidirectional?: boolean;
}

const RECURRENT_OPTIONS = ["numLayers", "bias", "batchFirst", "dropout", "bidirectional", "dtype"] as const;

/** The options of a recurrent layer's `forward`. */
export interface RecurrentForwardOptions {
  /** The length of each padded sequence. The state stops there, and later outputs are 0. */
  lengths?: Optional;
}

/** Bools of shape [time, batch, 1] that are true beyond each length. */
function paddingOf(op: string, given: Optional, x: Tensor): Tensor | null {
  if (given === undefined || given === null) return null;
  const [steps, batch] = x.shape;
  const lengths = asIndices(given, { op: `${op}'s lengths`, length: steps + 1, wraps: false }, x.device);
  if (lengths.size !== batch) throw misuse(op)`expected ${batch} lengths, got ${lengths}`;
  return iota(steps, x.device).reshape(steps, 1, 1).greaterEqual(lengths.reshape(batch, 1));
}

/** One layer in one direction: its output and its last state. */
function sweep(
  layer: Recurrent,
  x: Tensor,
  start: readonly Tensor[],
  suffix: string,
  isPadding: Tensor | null,
): [Tensor, Tensor[]] {
  const { gates, formula } = layer[CONFIG].cell;
  const [weight, bias] = [layer[`weight_hh_${suffix}`], layer[`bias_hh_${suffix}`]];
  const step = (state: Tensor[], [input, isOver]: Tensor[]): Tensor[] => {
    const hidden = linear(state[0], weight, bias);
    const next = map(formula(x.dtype), [...input.split(gates, 1), ...hidden.split(gates, 1), ...state]);
    if (!isOver) return [...next, next[0]];
    return [...next.map((own, i) => where(isOver, state[i], own)), replaceWhere(next[0], isOver, 0)];
  };
  const inputs = linear(x, layer[`weight_ih_${suffix}`], layer[`bias_ih_${suffix}`]);
  const passes = { length: x.shape[0], reverse: suffix.endsWith("reverse") };
  const results = scanTensors(step, start, isPadding ? [inputs, isPadding] : [inputs], passes);
  return [results[start.length], results.slice(0, start.length)];
}

/** Layers of cells. Parameters are fields with PyTorch's names, such as `weight_ih_l0`. */
export abstract class Recurrent extends Module {
  [name: `${"weight" | "bias"}_${string}`]: Leaf;
  readonly numLayers: number;
  readonly batchFirst: boolean;
  readonly dropout: number;
  /** @internal */
  declare readonly [CONFIG]: { readonly cell: Cell; readonly directions: readonly string[] };

  /** @internal */
  protected constructor(
    cell: Cell,
    inputSize: number,
    readonly hiddenSize: number,
    options?: RecurrentOptions,
  ) {
    super();
    const { op, gates } = cell;
    const checked = checkOptions(op, options, RECURRENT_OPTIONS);
    this.numLayers = checkInteger(op, "numLayers", checked.numLayers ?? 1, 1);
    this.batchFirst = checkFlag(op, "batchFirst", checked.batchFirst);
    this.dropout = checkNumber(op, "dropout", checked.dropout ?? 0, 0, 1);
    const directions = checkFlag(op, "bidirectional", checked.bidirectional) ? ["", "_reverse"] : [""];
    this[CONFIG] = { cell, directions };
    const dtype = layerDtype(op, checked.dtype);
    const rows = gates * checkInteger(op, "hiddenSize", hiddenSize, 1);
    const bound = hiddenSize ** -0.5;
    for (const layer of range(this.numLayers)) {
      const width = layer === 0 ? checkInteger(op, "inputSize", inputSize, 1) : hiddenSize * directions.length;
      for (const suffix of directions.map((direction) => `l${layer}${direction}`)) {
        this[`weight_ih_${suffix}`] = uniformParameter([rows, width], bound, dtype);
        this[`weight_hh_${suffix}`] = uniformParameter([rows, hiddenSize], bound, dtype);
        if (!checkFlag(op, "bias", checked.bias, true)) continue;
        this[`bias_ih_${suffix}`] = uniformParameter([rows], bound, dtype);
        this[`bias_hh_${suffix}`] = uniformParameter([rows], bound, dtype);
      }
    }
  }

  /** The output, and each state as [layers × directions, batch, hiddenSize]. */
  protected run(
    input: TensorLike,
    given: readonly TensorLike[] | null,
    options?: RecurrentForwardOptions,
  ): [Tensor, Tensor[]] {
    const { op, states } = this[CONFIG].cell;
    const prepare = (x: TensorLike): Tensor => refuseMask(op, inputFor(op, x, this.weight_ih_l0));
    const source = prepare(input);
    if (source.ndim !== 2 && source.ndim !== 3) {
      throw misuse(op)`expected a sequence of vectors or a batch of them, got ${source}`;
    }
    const hasBatch = source.ndim === 3;
    let x = hasBatch ? (this.batchFirst ? source.swapaxes(0, 1) : source) : source.unsqueeze(1);
    const [steps, batch] = x.shape;
    const { dtype, device } = x;
    if (steps === 0) throw misuse(op)`the input ${source} has no time steps`;
    const count = this.numLayers * this[CONFIG].directions.length;
    const shape = hasBatch ? [count, batch, this.hiddenSize] : [count, this.hiddenSize];
    const initial = given?.map(prepare) ?? range(states).map(() => zeros(shape, { dtype, device }));
    if (initial.some((state) => !sameShape(state.shape, shape))) {
      throw misuse(op)`a state must have shape ${shape}, got ${initial}`;
    }
    const isPadding = paddingOf(op, checkOptions(op, options, ["lengths"]).lengths, x);
    if (isPadding) x = replaceWhere(x, isPadding, 0);

    const finals: Tensor[][] = [];
    for (const layer of range(this.numLayers)) {
      const below = layer > 0 ? dropout(x, this.dropout, { training: this.training }) : x;
      const outputs = this[CONFIG].directions.map((direction) => {
        const start = initial.map((state) => state.get(finals.length).reshape(batch, this.hiddenSize));
        const [output, final] = sweep(this, below, start, `l${layer}${direction}`, isPadding);
        finals.push(final);
        return output;
      });
      x = outputs.length > 1 ? concatenate(outputs, -1) : outputs[0];
    }
    const output = hasBatch ? (this.batchFirst ? x.swapaxes(0, 1).contiguous() : x) : x.squeeze(1);
    return [output, range(states).map((i) => stack(finals.map((final) => final[i])).reshape(shape))];
  }
}

/** A recurrent layer whose state is one tensor. */
export abstract class SimpleRecurrent extends Recurrent {
  /** Returns the hidden state at each step, and the last one of each layer. */
  forward(x: TensorLike, state?: Optional, options?: RecurrentForwardOptions): [output: Tensor, state: Tensor] {
    const [output, [final]] = this.run(x, state === undefined || state === null ? null : [state], options);
    return [output, final];
  }
}

/** Elman's recurrent layer. */
export class RNN extends SimpleRecurrent {
  constructor(inputSize: number, hiddenSize: number, options?: RecurrentOptions & { nonlinearity?: "tanh" | "relu" }) {
    const { nonlinearity = "tanh", ...others } = checkOptions("RNN", options, [...RECURRENT_OPTIONS, "nonlinearity"]);
    super(CELLS[checkChoice("RNN", "nonlinearity", nonlinearity, ["tanh", "relu"])], inputSize, hiddenSize, others);
  }
}

/** The gated recurrent unit. */
export class GRU extends SimpleRecurrent {
  constructor(inputSize: number, hiddenSize: number, options?: RecurrentOptions) {
    super(CELLS.gru, inputSize, hiddenSize, options);
  }
}

/** Long short-term memory. */
export class LSTM extends Recurrent {
  constructor(inputSize: number, hiddenSize: number, options?: RecurrentOptions) {
    super(CELLS.lstm, inputSize, hiddenSize, options);
  }

  /** Returns the hidden state at each step, and `[h, c]` of each layer at the end. */
  forward(
    x: TensorLike,
    state?: readonly [TensorLike, TensorLike] | null,
    options?: RecurrentForwardOptions,
  ): [output: Tensor, state: [h: Tensor, c: Tensor]] {
    if (state && !(Array.isArray(state) && state.length === 2)) {
      throw misuse("LSTM")`the state must be [h, c], got ${quote(state)}`;
    }
    const [output, [h, c]] = this.run(x, state ?? null, options);
    return [output, [h, c]];
  }
}
