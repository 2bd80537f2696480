// Differentiates a formula into another, so that a backward step is one kernel and higher orders come free.
import { type DType, realOf } from "../core/dtype.js";
import { fromParts, partsOf, type Value } from "./complex.js";
import { constant, type Expr } from "./expr.js";
import { Formula, inputValue, type Line } from "./formula.js";
import { FUNCTIONS, type FunctionName } from "./functions.js";
import { ruleAt } from "./rules.js";

/** What an input of a derivative is: a cotangent or tangent that was given, or a value of the original call. */
export interface Source {
  readonly from: "seed" | "input" | "output";
  readonly index: number;
}

/** How to compute the gradients or tangents of a formula. It takes the same bare numbers. */
export interface Derivative {
  /** `null` when there is nothing to compute. */
  readonly formula: Formula | null;
  readonly sources: readonly Source[];
  /** For each gradient or tangent: an output of the formula, a seed as it is, or `null` for zero. */
  readonly answers: readonly ({ readonly from: "seed" | "output"; readonly index: number } | null)[];
}

type Parts = readonly (Expr | undefined)[];

/** The derivative's inputs are numbered inputs, outputs, seeds while it is derived, then pruned to those it uses. */
class Derivation {
  readonly exprs: readonly Expr[];
  private readonly candidates: (Source & { dtype: DType })[];

  constructor(
    private readonly formula: Formula,
    seedDtypes: readonly DType[],
  ) {
    const label = (from: Source["from"], dtypes: readonly DType[]) =>
      dtypes.map((dtype, index) => ({ from, index, dtype }));
    const outputDtypes = formula.results.map((result) => result.dtype);
    this.candidates = [
      ...label("input", formula.inputs),
      ...label("output", outputDtypes),
      ...label("seed", seedDtypes),
    ];
    // A line that is an output is read back rather than computed again.
    this.exprs = formula.expand((line, index) => {
      const output = formula.results.findIndex((result) => result.lines.includes(index));
      if (output < 0 || line.args.length === 0) return undefined;
      return this.leaf(formula.inputs.length + output, formula.results[output].lines.indexOf(index));
    });
  }

  seed(index: number, part: number): Expr {
    return this.leaf(this.formula.inputs.length + this.formula.results.length + index, part);
  }

  /** `d` times the derivative of a line by each of its arguments. */
  partials(index: number, d: Expr): readonly (Expr | null)[] {
    const line = this.formula.lines[index];
    const [a, b, c, fourth] = line.args.map((arg) => this.exprs[arg]);
    if (line.op === "bitcast") return [];
    if (line.op === "withRule") return [null, ...ruleAt(line.value)(d, this.exprs[index], b, c, fourth)];
    return FUNCTIONS[line.op as FunctionName].derivative?.(d, this.exprs[index], a, b, c) ?? [];
  }

  finish(name: string, dtypes: readonly DType[], parts: readonly Parts[]): Derivative {
    const outputs: Value[] = [];
    const answers = parts.map((own, i): Derivative["answers"][number] => {
      if (!own.some(Boolean)) return null;
      const value = fromParts(dtypes[i], (part) => own[part] ?? constant(0, realOf(dtypes[i])));
      const source = this.candidates[own[0]?.op === "input" ? own[0].value : -1];
      const isLeaf = partsOf(value).every(
        (x, part) => x.op === "input" && x.value === own[0]?.value && x.part === part,
      );
      if (isLeaf && source.from === "seed" && source.dtype === dtypes[i]) return { from: "seed", index: source.index };
      return { from: "output", index: outputs.push(value) - 1 };
    });
    if (outputs.length === 0) return { formula: null, sources: [], answers };
    const draft = new Formula(name, [], outputs);
    const used = [...new Set(draft.lines.filter((line) => line.op === "input").map((line) => line.value))];
    const sources = used.map((index) => this.candidates[index]);
    const renumber = ({ op, value, part }: Line): Expr | undefined =>
      op === "input" ? partsOf(inputValue(used.indexOf(value), this.candidates[value].dtype))[part] : undefined;
    const inputs = sources.map((source) => source.dtype);
    return { formula: new Formula(name, inputs, draft.outputsOf(draft.expand(renumber))), sources, answers };
  }

  private leaf(index: number, part: number): Expr {
    return partsOf(inputValue(index, this.candidates[index].dtype))[part];
  }
}

const plus = (sum: Expr | undefined, term: Expr): Expr => sum?.add(term) ?? term;

function deriveReverse(formula: Formula, needs: readonly unknown[]): Derivative {
  const { lines, results, inputs } = formula;
  const derivation = new Derivation(
    formula,
    results.map((result) => result.dtype),
  );
  const cotangents: (Expr | undefined)[] = [];
  for (const [index, result] of results.entries()) {
    for (const [part, line] of result.lines.entries()) {
      cotangents[line] = plus(cotangents[line], derivation.seed(index, part));
    }
  }
  const gradients = inputs.map((): (Expr | undefined)[] => []);
  for (let index = lines.length - 1; index >= 0; index--) {
    const { op, args, value, part } = lines[index];
    const d = cotangents[index];
    if (!d || !derivation.exprs[index].isSmooth) continue;
    if (op === "input" && needs[value]) gradients[value][part] = d;
    if (args.length === 0) continue;
    const terms = op === "cast" ? [d.cast(lines[args[0]].dtype)] : derivation.partials(index, d);
    for (const [i, term] of terms.entries()) if (term) cotangents[args[i]] = plus(cotangents[args[i]], term);
  }
  return derivation.finish(`${formula.name} gradient`, inputs, gradients);
}

function deriveForward(formula: Formula, given: readonly unknown[]): Derivative {
  const { lines, results, inputs } = formula;
  const derivation = new Derivation(formula, inputs);
  const tangents: (Expr | undefined)[] = [];
  for (const [index, { op, dtype, args, value, part }] of lines.entries()) {
    if (!derivation.exprs[index].isSmooth) continue;
    if (op === "input" && given[value]) tangents[index] = derivation.seed(value, part);
    for (const [i, arg] of args.entries()) {
      const d = tangents[arg];
      const term = d && (op === "cast" ? d.cast(dtype) : derivation.partials(index, d)[i]);
      if (term) tangents[index] = plus(tangents[index], term);
    }
  }
  const parts = results.map((result) => result.lines.map((line) => tangents[line]));
  return derivation.finish(
    `${formula.name} tangent`,
    results.map((result) => result.dtype),
    parts,
  );
}

function cached(derive: typeof deriveReverse): typeof deriveReverse {
  const cache = new WeakMap<Formula, Map<number, Derivative>>();
  return (formula, flags) => {
    let key = 0;
    for (let i = 0; i < flags.length; i++) key = 2 * key + (flags[i] ? 1 : 0);
    const known = cache.get(formula)?.get(key);
    if (known) return known;
    const derivative = derive(formula, flags);
    cache.set(formula, (cache.get(formula) ?? new Map()).set(key, derivative));
    return derivative;
  };
}

/** The gradients of the inputs whose entry in `needs` is truthy. The seeds are the cotangents of the outputs. */
export const reverseDerivative: (formula: Formula, needs: readonly unknown[]) => Derivative = cached(deriveReverse);

/** The tangents of the outputs. The seeds are the tangents of the inputs whose entry in `given` is truthy. */
export const forwardDerivative: (formula: Formula, given: readonly unknown[]) => Derivative = cached(deriveForward);
