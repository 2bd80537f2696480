// Numbers as tables spell them.
import { quote } from "../../../core/errors.js";
import type { Column } from "./column.js";

/** What comes before the fraction. */
export type DecimalMark = "." | ",";

/** What may group the digits of a large number. */
export const GROUP_MARKS = [",", ".", " ", "'", "\u2019", "_"];

/** A cell whose mark can only be a decimal one: unlike 1.234, which may also be a grouped whole number. */
const plainlyDecimal = (mark: DecimalMark): RegExp =>
  new RegExp(`(?:^|\\0)[-+]?(?![1-9]\\d{0,2}[${mark}]\\d{3}(?:\\0|$))\\d*[${mark}]\\d+(?:e[-+]?\\d+)?(?:\\0|$)`, "i");

/** The decimal mark that some columns show, if they show one and not the other. */
export function markIn(columns: readonly Column[]): DecimalMark | undefined {
  const marks = ([".", ","] as const).filter((mark) => {
    const pattern = plainlyDecimal(mark);
    return columns.some(({ chunks }) => chunks.some((chunk) => pattern.test(chunk)));
  });
  return marks.length === 1 ? marks[0] : undefined;
}

const NUMERALS = {
  ".": /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i,
  ",": /^[-+]?(?:\d+(?:,\d*)?|,\d+)(?:e[-+]?\d+)?$/i,
};
const SPACES = /[ \u00a0\u2009\u202f]/g;
/** The whole part of a number in groups of three digits, or of two and then three as in India. */
const GROUPED = /^[-+]?[1-9]\d{0,2}([^\de])(?:\d{2,3}\1)*\d{3}(?!\d|\1)/;

/** A cell as JavaScript spells its number, or `null` if it holds none. */
export function numeralOf(cell: string, decimal: DecimalMark, thousands?: string): string | null {
  if (NUMERALS[decimal].test(cell)) return decimal === "." ? cell : cell.replace(",", ".");
  const tidy = cell.replace(/\u2212/g, "-").replace(SPACES, " ");
  const plain = thousands && GROUPED.exec(tidy)?.[1] === thousands ? tidy.replaceAll(thousands, "") : tidy;
  if (NUMERALS[decimal].test(plain)) return plain.replace(",", ".");
  if (/^[-+]?nan$/i.test(plain)) return "NaN";
  return /^[-+]?inf(?:inity)?$/i.test(plain) ? plain.replace(/inf.*/i, "Infinity") : null;
}

/** The options under which a cell that is no number would be one, as a sentence of an error. */
export function adviceFor(cell: string, decimal: DecimalMark): string | null {
  const other = decimal === "." ? "," : ".";
  const groups = GROUP_MARKS.find((mark) => mark !== decimal && numeralOf(cell, decimal, mark));
  const ways = [
    groups && `If its digits are grouped, give the option { thousands: ${quote(groups)} }.`,
    numeralOf(cell, other) && `If ${quote(other)} is its decimal mark, give the option { decimal: ${quote(other)} }.`,
  ].filter(Boolean);
  if (ways.length > 0) return ways.join(" ");
  if (numeralOf(cell, other, decimal)) {
    return `Its digits are grouped: give the options { decimal: ${quote(other)}, thousands: ${quote(decimal)} }.`;
  }
  return null;
}
