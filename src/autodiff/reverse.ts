// Reverse mode as a transform: a graph of its own, recorded over whatever its tensors already are.
import { context } from "../context.js";
import { apply } from "../dispatch/apply.js";
import { type Box, Level } from "../dispatch/level.js";
import type { Derivatives, Primitive } from "../dispatch/primitive.js";
import { recordNode, Variable } from "../dispatch/tape.js";
import { alias, type Tensor } from "../dispatch/tensor.js";
import { addCotangent, ancestryOf, propagate } from "./propagate.js";

interface ReverseBox extends Box {
  readonly variable: Variable;
}

/** One use of `vjp`. */
export class ReverseLevel extends Level<ReverseBox> {
  /** A stand-in for a tensor, whose gradient `pullBack` can find. */
  watch(x: Tensor): Tensor {
    return alias(this.wrap({ inner: alias(x, null), variable: new Variable(x) }), x.invalid);
  }

  apply<Params>(primitive: Primitive<Params>, boxed: readonly Tensor[], params: Params): readonly Tensor[] {
    const inputs = boxed.map((x) => this.innerOf(x));
    const outputs = apply(primitive, inputs, params);
    if (this.number <= context.mutedUpTo) return outputs;
    const sources = boxed.map((x) => this.boxOf(x)?.variable ?? null);
    const variables = recordNode(primitive, { inputs, outputs, params }, sources);
    return outputs.map((inner, i) => (variables[i] ? this.wrap({ inner, variable: variables[i] }) : inner));
  }

  /** The gradients of watched tensors, given cotangents for some results. */
  pullBack(results: readonly Tensor[], seeds: Derivatives, watched: readonly Tensor[]): Derivatives {
    const cotangents = new Map<Variable, Tensor>();
    for (const [i, seed] of seeds.entries()) {
      const box = this.boxOf(results[i]);
      if (box && seed) addCotangent(cotangents, box.variable, seed);
    }
    propagate(ancestryOf([...cotangents.keys()]), cotangents);
    return watched.map((x) => {
      const box = this.boxOf(x);
      return (box && cotangents.get(box.variable)) ?? null;
    });
  }
}

/** The gradient of each input that is `needed`, given the cotangents of what `f` makes of the inputs. */
export function pullBackThrough(
  f: (inputs: readonly Tensor[]) => readonly Tensor[],
  inputs: readonly Tensor[],
  needed: readonly unknown[],
  cotangents: Derivatives,
): Derivatives {
  const level = new ReverseLevel();
  const watched = inputs.map((x, i) => (needed[i] ? level.watch(x) : x));
  const results = level.run(() => f(watched));
  return level.pullBack(results, cotangents, watched);
}
