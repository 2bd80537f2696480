// Reads a typed expression. Each complaint quotes the visitor's own text, and says what to type instead.
import * as pb from "pullback";

/** An operation or function, and its operands; or with no `apply`, a variable or a number. */
export interface Term {
  readonly label: string;
  readonly operands: readonly Term[];
  readonly apply?: (...operands: pb.Tensor[]) => pb.Tensor;
}

/** The names that stand for a value which the visitor gives. */
export const VARIABLES = ["x", "y", "w"];

const { sin, cos, tan, exp, log, sqrt, tanh, sigmoid, relu, abs } = pb;
const FUNCTIONS = new Map(Object.entries({ sin, cos, tan, exp, log, sqrt, tanh, sigmoid, relu, abs }));
const SIGN_PRECEDENCE = 3;
const OPERATORS = new Map([
  ["+", { precedence: 1, apply: pb.add }],
  ["-", { precedence: 1, apply: pb.sub }],
  ["*", { precedence: 2, apply: pb.mul }],
  ["/", { precedence: 2, apply: pb.div }],
  ["//", { precedence: 2, apply: pb.floorDiv }],
  ["%", { precedence: 2, apply: pb.mod }],
  ["**", { precedence: 4, apply: pb.pow }],
]);
const TOKENS = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|\*\*|\/\/|[a-z]+|\S/giu;

const isNumber = (token: string): boolean => /^\.?\d/.test(token);
const isName = (token: string): boolean => /^[a-z]/i.test(token);

/** The terms of an expression in Python's notation. A mistake throws. */
export function parse(text: string): Term {
  const matches = [...text.matchAll(TOKENS)];
  let next = 0;
  const peek = (): string => matches[next]?.[0] ?? "";
  const before = (): string => text.slice(0, matches[next]?.index).trim();
  const from = (index: number): string => text.slice(matches[index]?.index ?? text.length).trim();

  /** The complaint about what stands where an operator should. */
  function missingOperator(caller?: string): Error {
    const token = peek();
    if (token === "") return new Error(`A bracket in “${before()}” is not closed. Type ) to close it.`);
    if (token === "^") return new Error(`Type ** for a power: ${text.trim().replace(/\s*\^\s*/g, " ** ")}`);
    if (token === ")") return new Error(`The ) after “${before()}” closes nothing. Delete it, or type a ( before.`);
    if (token === "," && caller)
      return new Error(
        `${caller} takes one argument, as in ${caller}(x). Delete the comma after “${before()}”, and what follows it.`,
      );
    if (isNumber(token) || isName(token) || token === "(")
      return new Error(`Type * for a product: ${before()} * ${from(next)}`);
    return new Error(`“${token}” after “${before()}” is no operator. Type one of ${[...OPERATORS.keys()].join(" ")}`);
  }

  function bracketed(caller?: string): Term {
    next++;
    const term = expression(0);
    if (peek() !== ")") throw missingOperator(caller);
    next++;
    return term;
  }

  function operand(): Term {
    const label = peek();
    if (label === "(") return bracketed();
    if (!isNumber(label) && !isName(label) && label !== "-" && label !== "+") {
      const where = next > 0 ? `after “${before()}”` : `before “${from(0)}”`;
      throw new Error(`Type a number or one of ${VARIABLES.join(", ")} ${where}.`);
    }
    next++;
    if (isNumber(label) || VARIABLES.includes(label)) return { label, operands: [] };
    if (label === "+") return expression(SIGN_PRECEDENCE);
    if (label === "-") {
      const term = expression(SIGN_PRECEDENCE);
      return isNumber(term.label)
        ? { label: `-${term.label}`, operands: [] }
        : { label, operands: [term], apply: pb.neg };
    }
    const apply = FUNCTIONS.get(label);
    if (apply && peek() === "(") return { label, operands: [bracketed(label)], apply };
    if (apply) throw new Error(`Type brackets after ${label}, as in ${label}(x).`);
    if ([...label].every((letter) => VARIABLES.includes(letter)))
      throw new Error(`Type * for a product: ${[...label].join(" * ")}`);
    throw new Error(
      `“${label}” is unknown. Use ${VARIABLES.join(", ")} and the functions ${[...FUNCTIONS.keys()].join(", ")}.`,
    );
  }

  function expression(least: number): Term {
    let left = operand();
    for (
      let operator = OPERATORS.get(peek());
      operator && operator.precedence > least;
      operator = OPERATORS.get(peek())
    ) {
      const label = matches[next++][0];
      // A power groups from the right.
      const right = expression(label === "**" ? SIGN_PRECEDENCE : operator.precedence);
      left = { label, operands: [left, right], apply: operator.apply };
    }
    return left;
  }

  if (matches.length === 0) throw new Error("Type an expression, such as sin(x) * y ** 2.");
  const term = expression(0);
  if (peek() !== "") throw missingOperator();
  return term;
}
