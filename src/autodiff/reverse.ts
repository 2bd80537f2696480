// Reverse mode as a transform: a graph of its own, recorded over whatever its tensors already are.
import { context } from "../context.js";
import { apply } from "../dispatch/apply.js";
import { type Box, Level } from "../dispatch/level.js";
import type { Derivatives, Primitive } from "../dispatch/primitive.js";
import { applyRecorded, Variable } from "../dispatch/tape.js";
import { alias, type Tensor } from "../dispatch/tensor.js";
import { Cotangents } from "./cotangents.js";
import { ancestryOf, propagate } from "./propagate.js";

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
    if (this.number <= context.mutedUpTo) return apply(primitive, inputs, params);
    const sources = boxed.map((x) => this.boxOf(x)?.variable ?? null);
    return (
      applyRecorded(primitive, inputs, params, sources, apply, (inner, variable) => this.wrap({ inner, variable })) ??
      []
    );
  }

  /** The gradients of watched tensors, or of any computed from them, given cotangents for some results. */
  pullBack(results: readonly Tensor[], seeds: Derivatives, watched: readonly Tensor[]): Derivatives {
    const cotangents = new Cotangents();
    for (const [i, seed] of seeds.entries()) {
      const box = this.boxOf(results[i]);
      if (box && seed) cotangents.add(box.variable, seed);
    }
    const wanted = watched.map((x) => this.boxOf(x)?.variable);
    const found = new Map<Variable | undefined, Tensor | null>(wanted.map((variable) => [variable, null]));
    propagate(ancestryOf(cotangents.variables()), cotangents, {
      isWanted: (variable) => found.has(variable),
      after({ outputs }, totals) {
        for (const [i, output] of outputs.entries()) if (found.has(output)) found.set(output, totals[i]);
      },
    });
    for (const leaf of cotangents.variables()) if (found.has(leaf)) found.set(leaf, cotangents.take(leaf));
    return wanted.map((variable) => found.get(variable) ?? null);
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
