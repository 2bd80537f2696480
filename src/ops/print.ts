// Tensors as text, laid out as NumPy does.
import { context } from "../context.js";
import { type DType, isComplex, isHalf, isInexact, realOf } from "../core/dtype.js";
import { show } from "../core/errors.js";
import { HALF } from "../core/half.js";
import { range, sizeOf } from "../core/shape.js";
import { unboxed } from "../dispatch/level.js";
import { unrecorded } from "../dispatch/no-grad.js";
import type { Tensor } from "../dispatch/tensor.js";
import { join } from "../primitives/partition.js";
import { narrow } from "../primitives/slices.js";
import { rearranged } from "./masks.js";
import { type Element, elementReader } from "./values.js";

const MOST_ELEMENTS = 1000;
const EDGE_ITEMS = 3;
const LINE_WIDTH = 75;
const MOST_DECIMALS = 8;

/** The shortest number that the dtype would round to the same value. */
function shortest(value: number, dtype: DType): number {
  if (dtype === "float64") return value;
  const format = isHalf(dtype) ? HALF[dtype] : { encode: Math.fround };
  const digits = range(9).find((i) => format.encode(Number(value.toPrecision(i + 1))) === format.encode(value));
  return Number(value.toPrecision((digits ?? 8) + 1));
}

const special = (value: number): string => (Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf");

/** A way to write floats so that their points line up. */
function floatFormat(values: readonly number[], dtype: DType): (value: number) => string {
  const finite = values.filter(Number.isFinite);
  const sizes = finite.map(Math.abs).filter((size) => size > 0);
  const least = sizes.reduce((a, b) => Math.min(a, b), Infinity);
  const most = sizes.reduce((a, b) => Math.max(a, b), 0);
  const isScientific = most >= 1e8 || least < 1e-4 || most / least > 1000;
  const partsOf = (value: number): [whole: string, fraction: string, exponent: string] => {
    const size = Math.abs(shortest(value, dtype));
    const [digits, power] = (isScientific ? size.toExponential(MOST_DECIMALS) : size.toFixed(MOST_DECIMALS)).split("e");
    const [whole, fraction] = digits.split(".");
    const sign = value < 0 || Object.is(value, -0) ? "-" : "";
    return [sign + whole, fraction.replace(/0+$/, ""), power ? `e${power[0]}${power.slice(1).padStart(2, "0")}` : ""];
  };
  const decimals = finite.reduce((widest, value) => Math.max(widest, partsOf(value)[1].length), 0);
  return (value) => {
    if (!Number.isFinite(value)) return special(value);
    const [whole, fraction, exponent] = partsOf(value);
    return `${whole}.${fraction.padEnd(decimals, isScientific ? "0" : " ")}${exponent}`;
  };
}

function textsOf(elements: readonly (Element | bigint)[], dtype: DType): string[] {
  const valid = elements.filter((element) => element !== null);
  let write = (element: unknown): string => String(element);
  if (isComplex(dtype)) {
    const [re, im] = (["re", "im"] as const).map((part) =>
      floatFormat(
        (valid as { re: number; im: number }[]).map((z) => z[part]),
        realOf(dtype),
      ),
    );
    write = (element) => {
      const z = element as { re: number; im: number };
      return (
        re(z.re) +
        im(z.im)
          .replace(/^(?!-)/, "+")
          .replace(/ *$/, (spaces) => `j${spaces}`)
      );
    };
  } else if (isInexact(dtype)) write = floatFormat(valid as number[], dtype) as typeof write;
  const texts = elements.map((element) => (element === null ? "--" : write(element)));
  const width = texts.reduce((widest, text) => Math.max(widest, text.length), 0);
  return texts.map((text) => text.padStart(width));
}

function wrap(words: readonly string[], separator: string, indent: number): string {
  const lines = [words[0]];
  for (const word of words.slice(1)) {
    const line = lines[lines.length - 1] + separator;
    if (indent + line.length + word.length + 2 > LINE_WIDTH) lines.splice(-1, 1, line.trimEnd(), word);
    else lines[lines.length - 1] = `${line} ${word}`;
  }
  return lines.join(`\n${" ".repeat(indent)}`);
}

/** The elements in brackets. Lines after the first start `indent` columns in. */
function layOut(x: Tensor, separator: string, indent: number): string {
  if (x.size === 0) return "[]";
  const isElided = x.shape.map((length) => x.size > MOST_ELEMENTS && length > 2 * EDGE_ITEMS);
  const corners = (y: Tensor): Tensor =>
    x.shape.reduce((z, length, axis) => {
      const ends = isElided[axis] && [0, length - EDGE_ITEMS].map((start) => narrow(z, axis, start, EDGE_ITEMS));
      return ends ? join(ends, axis) : z;
    }, y);
  const shown = unrecorded(() => rearranged(x, corners));
  const texts = textsOf(range(shown.size).map(elementReader("toString", shown)), x.dtype);
  const block = (axis: number, first: number): string => {
    if (axis === x.ndim) return texts[first];
    const step = sizeOf(shown.shape.slice(axis + 1));
    const items = range(shown.shape[axis]).map((i) => block(axis + 1, first + i * step));
    if (isElided[axis]) items.splice(EDGE_ITEMS, 0, "...");
    const margin = indent + axis + 1;
    const breaks = "\n".repeat(x.ndim - axis - 1);
    return `[${breaks ? items.join(separator + breaks + " ".repeat(margin)) : wrap(items, separator, margin)}]`;
  };
  return block(0, 0);
}

/** Why the values cannot be shown, if they cannot. */
function whyUnreadable(x: Tensor): string | null {
  if (x.device !== "cpu") return `on ${x.device}`;
  if (context.tracer) return "being traced";
  try {
    return unboxed("toString", x).storage.isReadable ? null : "with no values";
  } catch {
    return "under vmap";
  }
}

/** The elements as NumPy prints them, with the middle of a large tensor left out. */
export function asText(x: Tensor): string {
  const reason = whyUnreadable(x);
  if (reason) return `tensor(${show(x)} ${reason})`;
  const text = layOut(x, "", 0);
  return x.ndim === 0 ? text.replace(/\.$/, ".0").replace(".e", "e") : text;
}

/** What a console shows: the elements, and what else sets the tensor apart. */
export function describe(x: Tensor): string {
  if (whyUnreadable(x)) return asText(x);
  const traits = [
    (x.size === 0 || x.size > MOST_ELEMENTS) && `shape=${show(x.shape)}`,
    `dtype=${x.dtype}`,
    x.requiresGrad && "requiresGrad=true",
    x.name !== null && `name=${JSON.stringify(x.name)}`,
  ];
  return `tensor(${[layOut(x, ",", "tensor(".length), ...traits.filter(Boolean)].join(", ")})`;
}
