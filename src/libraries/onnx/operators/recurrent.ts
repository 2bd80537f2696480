import { range } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import * as nn from "../../nn/index.js";
import { fixing, type NodeCall, type Operator, type Operators, roundingOnce } from "../operator.js";
import { dequantized, dynamicallyQuantized } from "./quantization.js";

type Activation = (x: Tensor) => Tensor;

/** Each takes its alpha and then its beta, if it has them, from the node's lists. */
const ACTIVATIONS: Readonly<
  Record<string, (alpha: (fallback: number) => number, beta: (fallback: number) => number) => Activation>
> = {
  relu: () => pb.relu,
  tanh: () => pb.tanh,
  sigmoid: () => pb.sigmoid,
  softplus: () => nn.softplus,
  softsign: () => (x) => x.div(x.abs().add(1)),
  leakyrelu(alpha) {
    const slope = alpha(0.01);
    return (x) => nn.leakyRelu(x, slope);
  },
  hardsigmoid(alpha, beta) {
    const [slope, offset] = [alpha(0.2), beta(0.5)];
    return (x) => x.mul(slope).add(offset).clip(0, 1);
  },
};

function activationsOf(node: NodeCall, defaults: readonly string[]): Activation[] {
  const [alpha, beta] = ["activation_alpha", "activation_beta"].map((name) => {
    const given = node.list(name) ?? [];
    return (fallback: number): number => given.shift() ?? fallback;
  });
  const limit = node.number("clip", Infinity);
  return ((node.attribute("activations") as string[] | undefined) ?? defaults).map((name) => {
    if (!Object.hasOwn(ACTIVATIONS, name.toLowerCase())) throw node.fail`the activation ${name} is not supported`;
    const activate = ACTIVATIONS[name.toLowerCase()](alpha, beta);
    return limit === Infinity ? activate : (x) => activate(x.clip(-limit, limit));
  });
}

/** What one direction has: the weights on the state, their bias, the peepholes and the activations. */
interface Direction {
  readonly weight: Tensor;
  readonly bias?: Tensor;
  readonly peepholes?: Tensor;
  readonly activations: readonly Activation[];
}

/** Makes the step of a direction: from the input's share of the gates and the states to the next states. */
type Cell = (node: NodeCall, direction: Direction) => (gates: Tensor, states: readonly Tensor[]) => Tensor[];

const plainCell: Cell =
  (_, { weight, bias, activations: [f] }) =>
  (gates, [h]) => [f(gates.add(nn.linear(h, weight, bias)))];

const gruCell: Cell = (node, { weight, bias, activations: [f, g] }) => {
  const cut = [2 * weight.shape[1]];
  const [gateWeight, newWeight] = weight.split(cut, 0);
  const [gateBias, newBias] = bias?.split(cut, 0) ?? [];
  return (gates, [h]) => {
    const [forGates, forNew] = gates.split(cut, 1);
    const [update, reset] = f(forGates.add(nn.linear(h, gateWeight, gateBias))).split(2, 1);
    const recalled = node.flag("linear_before_reset")
      ? reset.mul(nn.linear(h, newWeight, newBias))
      : nn.linear(reset.mul(h), newWeight, newBias);
    const candidate = g(forNew.add(recalled));
    return [candidate.add(update.mul(h.sub(candidate)))];
  };
};

const lstmCell: Cell = (node, { weight, bias, peepholes, activations: [f, g, squash] }) => {
  const views = peepholes?.split(3, 0);
  const gate = (x: Tensor, i: number, c: Tensor): Tensor => f(views ? x.add(views[i].mul(c)) : x);
  return (gates, [h, c]) => {
    const [forInput, forOutput, forForget, forNew] = gates.add(nn.linear(h, weight, bias)).split(4, 1);
    const input = gate(forInput, 0, c);
    const forget = node.flag("input_forget") ? pb.sub(1, input) : gate(forForget, 2, c);
    const next = forget.mul(c).add(input.mul(g(forNew)));
    return [gate(forOutput, 1, next).mul(squash(next)), next];
  };
};

/** All hidden states and the last states. Beyond a sequence's length the states stand still, and the output is 0. */
function throughTime(
  step: ReturnType<Cell>,
  gates: Tensor,
  initial: Tensor[],
  reverse: boolean,
  lengths?: Tensor,
): Tensor[] {
  const times = pb.arange(0, gates.shape[0], 1, { device: gates.device });
  const advance = (states: Tensor[], [input, time]: Tensor[]): [Tensor[], Tensor] => {
    const next = step(input, states);
    const isLive = lengths?.greater(time).unsqueeze(1);
    if (!isLive) return [next, next[0]];
    return [states.map((state, i) => pb.where(isLive, next[i], state)), pb.where(isLive, next[0], 0)];
  };
  const [last, outputs] = pb.scan(advance, initial, [gates, times], { reverse });
  return [outputs, ...last];
}

const REVERSALS = { forward: [false], reverse: [true], bidirectional: [false, true] };

/** `round` is applied to the input and to the hidden state before their products. */
const recurrent = (cell: Cell, stateCount: number, defaults: readonly string[], round = (x: Tensor) => x): Operator =>
  roundingOnce((node, x, inputWeights, stateWeights, biases?: Tensor, lengths?: Tensor, ...rest) => {
    const reversals = node.choice("direction", REVERSALS, "forward");
    const isBatchFirst = node.flag("layout");
    const swapped = (y: Tensor): Tensor => (isBatchFirst ? y.swapaxes(0, 1) : y);
    const steps = swapped(x);
    const names = reversals.flatMap(() => defaults);
    const activations = activationsOf(node, names);
    const blank = pb.zeros([steps.shape[1], stateWeights.shape[2]], { dtype: x.dtype, device: x.device });
    const directions = reversals.map((isReversed, i) => {
      const [inputBias, bias] = biases?.get(i).split(2, 0) ?? [];
      const step = cell(node, {
        weight: stateWeights.get(i),
        bias,
        peepholes: rest[2]?.get(i),
        activations: activations.slice(i * defaults.length),
      });
      const initial = range(stateCount).map((j) => (rest[j] ? swapped(rest[j]).get(i) : blank));
      const gates = nn.linear(round(steps), inputWeights.get(i), inputBias);
      return throughTime(
        (input, [h, ...others]) => step(input, [round(h), ...others]),
        gates,
        initial,
        isReversed,
        lengths,
      );
    });
    const [outputs, ...states] = range(1 + stateCount).map((j) => pb.stack(directions.map((results) => results[j])));
    return [outputs.transpose(isBatchFirst ? [2, 1, 0, 3] : [1, 0, 2, 3]), ...states.map(swapped)];
  });

const LSTM_ACTIVATIONS = ["sigmoid", "tanh", "tanh"];

/** Its weights are bytes [directions, inputs, gates], and it rounds what they multiply to bytes too. */
const quantizedLstm = fixing([8, 9, 10, 11], (node, x, inputWeights, stateWeights, ...rest) => {
  const weights = [inputWeights, stateWeights].map((bytes, i) => {
    const [scale, zero] = rest.slice(5 + 2 * i).map((setting) => setting.reshape(bytes.shape[0], 1, -1));
    return dequantized(bytes, scale, zero).swapaxes(1, 2);
  });
  const round = (y: Tensor): Tensor => dequantized(...dynamicallyQuantized(node, y));
  return recurrent(lstmCell, 2, LSTM_ACTIVATIONS, round)(node, x, ...weights, ...rest.slice(0, 5));
});

/** Recurrent layers. */
export const RECURRENT: Operators = {
  RNN: recurrent(plainCell, 1, ["tanh"]),
  GRU: recurrent(gruCell, 1, ["sigmoid", "tanh"]),
  LSTM: recurrent(lstmCell, 2, LSTM_ACTIVATIONS),
  "com.microsoft.DynamicQuantizeLSTM": quantizedLstm,
};
