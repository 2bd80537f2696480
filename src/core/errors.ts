/** What every misuse of Pullback throws. The message names the op, shows the values and suggests a way out. */
export class TensorError extends Error {
  override name = "TensorError";
}

const LONGEST_LIST = 12;
const LONGEST_TEXT = 300;

/** A value as an error message shows it: a tensor as `float32[2, 3]`, a list in brackets, text as it is. */
export function show(value: unknown, depth = 0): string {
  if (typeof value === "function") return "a function";
  if (typeof value === "string") {
    const text = value.length > LONGEST_TEXT ? `${value.slice(0, LONGEST_TEXT)}…` : value;
    return depth > 0 ? JSON.stringify(text) : text;
  }
  if (typeof value !== "object" || value === null) return String(value);
  if ("shape" in value && "dtype" in value) return `${value.dtype}${show(value.shape)}`;
  const className = Array.isArray(value) ? "" : Object.getPrototypeOf(value)?.constructor?.name;
  if (className && className !== "Object") return `a ${className}`;
  if (depth > 3) return "…";
  const list = (items: string[], total: number): string =>
    [...items, ...(total > LONGEST_LIST ? ["…"] : [])].join(", ");
  if (Array.isArray(value)) {
    const items = Array.from(value.slice(0, LONGEST_LIST), (item) => show(item, depth + 1));
    return `[${list(items, value.length)}]`;
  }
  const entries = Object.entries(value);
  const fields = entries.slice(0, LONGEST_LIST).map(([key, item]) => `${key}: ${show(item, depth + 1)}`);
  return `{ ${list(fields, entries.length)} }`;
}

/** Like `show`, but puts text in quotes: for a value of unknown type that a caller gave. */
export const quote = (value: unknown): string => show(value, 1);

/**
 * A template tag that builds the error for an op. A line break in the template counts as a space.
 * @example throw misuse("matmul")`cannot multiply ${a} by ${b}`;
 */
export function misuse(op: string): (text: TemplateStringsArray, ...values: unknown[]) => TensorError {
  return (text, ...values) => {
    const raw = text.map((part) => part.replace(/\n */g, " "));
    return new TensorError(`${op}: ${String.raw({ raw }, ...values.map((value) => show(value)))}`);
  };
}

/** The first line of the message of an error that was caught. */
export const reasonOf = (error: unknown): string => (error as Error).message.split("\n")[0];
