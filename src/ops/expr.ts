// Python's operators in a template literal, read by precedence climbing. Nothing is ever evaluated as code.
import { misuse, quote } from "../core/errors.js";
import type { Tensor, TensorLike } from "../dispatch/tensor.js";
import { floorDiv as floorDivide, pow as power, mod as remainder } from "../formulas/scalar-math.js";
import { add, div, floorDiv, mod, mul, pow, sub } from "./binary.js";
import { asTensor } from "./operands.js";
import { matmul } from "./products.js";
import { neg } from "./unary.js";

interface Operator {
  readonly precedence: number;
  readonly apply: (a: TensorLike, b: TensorLike) => Tensor;
  /** Two bare numbers give a bare number, which keeps its precision and widens no tensor. */
  readonly fold?: (a: number, b: number) => number;
}

const SIGN_PRECEDENCE = 3;
const OPERATORS = new Map<string, Operator>([
  ["+", { precedence: 1, apply: add, fold: (a, b) => a + b }],
  ["-", { precedence: 1, apply: sub, fold: (a, b) => a - b }],
  ["*", { precedence: 2, apply: mul, fold: (a, b) => a * b }],
  ["/", { precedence: 2, apply: div, fold: (a, b) => a / b }],
  ["//", { precedence: 2, apply: floorDiv, fold: floorDivide }],
  ["%", { precedence: 2, apply: mod, fold: remainder }],
  ["@", { precedence: 2, apply: matmul }],
  ["**", { precedence: 4, apply: pow, fold: power }],
]);
const TOKENS = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|\*\*|\/\/|\w+|\S/giu;
const MOST_DEPTH = 200;
/** How an operand is shown in errors, and counted in positions. */
const HOLE = "□";

interface Token {
  readonly text: string;
  readonly position: number;
  /** Set for a hole: which operand it is. */
  readonly operand?: number;
}

/** In postfix order: a number, the index of an operand, a sign or an operator. */
type Step = number | { readonly operand: number } | "negate" | Operator;

function tokenize(parts: readonly string[]): Token[] {
  let start = 0;
  return parts.flatMap((part, operand) => {
    const tokens: Token[] = Array.from(part.matchAll(TOKENS), (match) => ({
      text: match[0],
      position: start + match.index,
    }));
    start += part.length + 1;
    tokens.push(
      operand < parts.length - 1 ? { text: HOLE, position: start - 1, operand } : { text: "", position: start - 1 },
    );
    return tokens;
  });
}

function parse(parts: readonly string[]): Step[] {
  const tokens: Token[] = tokenize(parts);
  const steps: Step[] = [];
  let next = 0;
  const blame = (cause: string, { position }: Token): Error =>
    misuse("expr")`${cause} at position ${position} of ${quote(parts.join(HOLE))}`;
  const unexpected = (wanted: string, token: Token): Error =>
    blame(`expected ${wanted}, found ${token.text ? quote(token.text) : "the end"}`, token);

  const parseFrom = (least: number, depth: number): void => {
    const token = tokens[next++];
    if (depth > MOST_DEPTH) throw blame(`the nesting is deeper than ${MOST_DEPTH}`, token);
    if (token.operand !== undefined) steps.push({ operand: token.operand });
    else if (/^\.?\d/.test(token.text)) steps.push(Number(token.text));
    else if (token.text === "-" || token.text === "+") {
      parseFrom(SIGN_PRECEDENCE, depth + 1);
      if (token.text === "-") steps.push("negate");
    } else if (token.text === "(") {
      parseFrom(0, depth + 1);
      if (tokens[next++].text !== ")") throw unexpected('an operator or ")"', tokens[next - 1]);
    } else throw unexpected("a number or an interpolated operand", token);
    for (
      let operator = OPERATORS.get(tokens[next].text);
      operator && operator.precedence > least;
      operator = OPERATORS.get(tokens[next].text)
    ) {
      // A power groups from the right.
      parseFrom(tokens[next++].text === "**" ? SIGN_PRECEDENCE : operator.precedence, depth + 1);
      steps.push(operator);
    }
  };
  parseFrom(0, 0);
  if (next < tokens.length - 1) throw unexpected("an operator", tokens[next]);
  return steps;
}

const programs = new WeakMap<readonly string[], Step[]>();

/**
 * Python's `+ - * / // % ** @`, signs and parentheses, with Python's precedence.
 * @example pb.expr`-(${x} @ ${w} + 1) ** 2 / 2`
 */
export function expr(parts: TemplateStringsArray, ...operands: readonly TensorLike[]): Tensor {
  if (
    !Array.isArray(parts) ||
    parts.length !== operands.length + 1 ||
    !parts.every((part) => typeof part === "string")
  ) {
    throw misuse("expr")`it is a template tag: put the expression in backticks straight after it`;
  }
  const steps = programs.get(parts) ?? parse(parts);
  if (Object.isFrozen(parts)) programs.set(parts, steps);
  const values: TensorLike[] = [];
  for (const step of steps) {
    if (typeof step === "number") values.push(step);
    else if (step === "negate") {
      const x = values.pop() as TensorLike;
      values.push(typeof x === "number" ? -x : neg(x));
    } else if ("operand" in step) values.push(operands[step.operand]);
    else {
      const [a, b] = values.splice(-2);
      values.push(typeof a === "number" && typeof b === "number" && step.fold ? step.fold(a, b) : step.apply(a, b));
    }
  }
  return asTensor("expr", values[0]);
}
