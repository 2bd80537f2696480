import { type DType, realOf } from "../core/dtype.js";
import { castValue, fromParts, partsOf, type Value } from "./complex.js";
import { Expr, type ExprOp } from "./expr.js";

/** An expression in a formula's code. Its arguments are the numbers of earlier lines. */
export interface Line {
  readonly op: ExprOp;
  readonly dtype: DType;
  readonly args: readonly number[];
  readonly value: number;
  readonly part: number;
}

/** An output's dtype, and the line of each of its parts. */
export interface Result {
  readonly dtype: DType;
  readonly lines: readonly number[];
}

/** The element of input `index`. */
export function inputValue(index: number, dtype: DType): Value {
  return fromParts(dtype, (part) => new Expr("input", realOf(dtype), [], index, part));
}

/**
 * An elementwise computation, from any number of tensors and bare numbers to any number of tensors. One op, an
 * optimizer's update, a derivative and a fused chain are all formulas, and each runs as one kernel.
 */
export class Formula {
  /** Straight-line code in which nothing is computed twice. */
  readonly lines: readonly Line[];
  readonly results: readonly Result[];
  /** Equal for formulas that compute the same thing in the same way. */
  readonly key: string;

  constructor(
    readonly name: string,
    readonly inputs: readonly DType[],
    outputs: readonly Value[],
  ) {
    const lines: Line[] = [];
    const byText = new Map<string, number>();
    const byExpr = new Map<Expr, number>();
    const lineOf = (expr: Expr): number => {
      let line = byExpr.get(expr);
      if (line !== undefined) return line;
      const { op, dtype, value, part } = expr;
      const args = expr.args.map(lineOf);
      const text = `${op} ${dtype} ${args} ${Object.is(value, -0) ? "-0" : value} ${part}`;
      line = byText.get(text) ?? lines.push({ op, dtype, args, value, part }) - 1;
      byText.set(text, line);
      byExpr.set(expr, line);
      return line;
    };
    this.results = outputs.map((output) => ({ dtype: output.dtype, lines: partsOf(output).map(lineOf) }));
    this.lines = lines;
    this.key = `${inputs}|${[...byText.keys()].join(";")}|${this.results.map((result) => result.lines).join(";")}`;
  }

  /** An expression for each line. `replace` may give one of its own for a line, as it must to change a leaf. */
  expand(replace: (line: Line, index: number) => Expr | undefined): Expr[] {
    const exprs: Expr[] = [];
    for (const [index, line] of this.lines.entries()) {
      const args = line.args.map((arg) => exprs[arg]);
      exprs.push(replace(line, index) ?? new Expr(line.op, line.dtype, args, line.value, line.part));
    }
    return exprs;
  }

  /** The outputs, given an expression for each line. */
  outputsOf(exprs: readonly Expr[]): Value[] {
    return this.results.map(({ dtype, lines }) => fromParts(dtype, (part) => exprs[lines[part]]));
  }
}

/**
 * Defines a formula. Make it once and keep it: its derivatives are cached by identity.
 * @example defineFormula("lerp", [dtype, dtype], (a: Expr, b: Expr) => [a.add(b.sub(a).mul(scalar(0, dtype)))]);
 */
export function defineFormula<Inputs extends Value[]>(
  name: string,
  inputs: readonly DType[],
  define: (...inputs: Inputs) => readonly Value[],
): Formula {
  return new Formula(name, inputs, define(...(inputs.map((dtype, index) => inputValue(index, dtype)) as Inputs)));
}

/** Defines a formula for each dtype when it is first needed, and keeps it. */
export function perDtype(define: (dtype: DType) => Formula): (dtype: DType) => Formula {
  const formulas: Partial<Record<DType, Formula>> = {};
  return (dtype) => (formulas[dtype] ??= define(dtype));
}

const conversions: Partial<Record<DType, (to: DType) => Formula>> = {};

/** The formula that converts between two dtypes, or copies. */
export function conversion(from: DType, to: DType): Formula {
  conversions[from] ??= perDtype((own) =>
    defineFormula(from === own ? "copy" : "astype", [from], (x: Value) => [castValue(x, own)]),
  );
  return conversions[from](to);
}
