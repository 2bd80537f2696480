// The arithmetic of one step of each kind of recurrent layer, as one formula for all its gates.
import type { Tensor } from "../../dispatch/tensor.js";
import type { Expr } from "../../formulas/expr.js";
import { defineFormula, type Formula, perDtype } from "../../formulas/formula.js";

/** What sets one kind of recurrent layer apart. */
export interface Cell {
  readonly op: string;
  readonly gates: number;
  readonly states: number;
  /** From each gate's part of the input, then of the hidden state, then the states, to the next states. */
  readonly formula: (dtype: Tensor["dtype"]) => Formula;
}

function cell(op: string, gates: number, states: number, step: (x: Expr[], h: Expr[], state: Expr[]) => Expr[]): Cell {
  const define = (...all: Expr[]): Expr[] =>
    step(all.slice(0, gates), all.slice(gates, 2 * gates), all.slice(2 * gates));
  return {
    op,
    gates,
    states,
    formula: perDtype((dtype) => defineFormula(op, Array(2 * gates + states).fill(dtype), define)),
  };
}

/** By kind. */
export const CELLS = {
  tanh: cell("RNN", 1, 1, ([x], [h]) => [x.add(h).call("tanh")]),
  relu: cell("RNN", 1, 1, ([x], [h]) => [x.add(h).call("relu")]),
  lstm: cell("LSTM", 4, 2, (x, h, [, memory]) => {
    const [input, forget, candidate, output] = x.map((part, i) => part.add(h[i]).call(i === 2 ? "tanh" : "sigmoid"));
    const next = forget.mul(memory).add(input.mul(candidate));
    return [output.mul(next.call("tanh")), next];
  }),
  gru: cell("GRU", 3, 1, (x, h, [state]) => {
    const [reset, update] = [0, 1].map((i) => x[i].add(h[i]).call("sigmoid"));
    const candidate = x[2].add(reset.mul(h[2])).call("tanh");
    return [candidate.add(update.mul(state.sub(candidate)))];
  }),
};
