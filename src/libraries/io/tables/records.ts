// From the text of a table to its rows of cells. Papa Parse does the splitting; this finds the delimiter for it.
import type Papa from "papaparse";
import { misuse } from "../../../core/errors.js";

/** The parser, which is loaded only when a table is. */
export type Parser = typeof Papa;

/** A comma comes last, since the tables that use another delimiter often hold commas too. */
const DELIMITERS = ["\t", ";", "|", ","];
const SAMPLE_ROWS = 200;
const SAMPLE_LENGTH = 2 ** 18;

/** A quote opens a cell only right after the delimiter, so the spaces that people type between the two must go. */
function withoutSpacesBeforeQuotes(text: string, delimiter: string): string {
  if (delimiter === " " || !text.includes(' "')) return text;
  const escaped = delimiter.replace(/[^\w\s]/g, "\\$&");
  return text.replace(new RegExp(`(^|\n|${escaped}) *("[^"]*(?:""[^"]*)*")`, "g"), "$1$2");
}

/** The share of the rows that have the commonest number of cells, unless that number is 1. */
function regularity(parser: Parser, sample: string, delimiter: string): number {
  const how = { delimiter, newline: "\n", preview: SAMPLE_ROWS, skipEmptyLines: "greedy" } as const;
  const { data } = parser.parse<string[]>(withoutSpacesBeforeQuotes(sample, delimiter), how);
  const counts = new Map<number, number>();
  for (const { length } of data) counts.set(length, (counts.get(length) ?? 0) + 1);
  const most = Math.max(...counts.values());
  return [...counts].some(([cells, rows]) => cells > 1 && rows === most) ? most / data.length : 0;
}

/** The delimiter that splits the first rows most evenly. */
export function guessDelimiter(parser: Parser, text: string, hasHeader: boolean, decimal?: string): string {
  const sample = text.slice(0, SAMPLE_LENGTH);
  const [first, ...others] = sample.trim().split("\n", SAMPLE_ROWS);
  // Under a header of one cell, numbers like 1,5 are one column and not two.
  const isOneColumn = hasHeader && !first.includes(",") && others.every((line) => /^[^,]*(?:\d,\d[^,]*)?$/.test(line));
  const isCommaTaken = isOneColumn || (decimal === "," && !sample.includes('"'));
  const candidates = DELIMITERS.filter((delimiter) => delimiter !== "," || !isCommaTaken);
  const scores = candidates.map((delimiter) => regularity(parser, sample, delimiter));
  return candidates[scores.indexOf(Math.max(...scores))];
}

/** Gives `take` the trimmed cells of each row that has any text, and its number. Lines end in a line feed. */
export function forEachRow(
  op: string,
  parser: Parser,
  { text, delimiter, firstRow }: { text: string; delimiter: string; firstRow: number },
  take: (cells: string[], row: number) => void,
): void {
  let row = firstRow;
  parser.parse<string[]>(withoutSpacesBeforeQuotes(text, delimiter), {
    delimiter,
    newline: "\n",
    step({ data, errors }) {
      if (errors.length > 0) {
        throw misuse(op)`row ${row} has a quote that is not closed, or text after a closing quote. Inside quotes, a
          quote is written twice.`;
      }
      const cells = data.map((cell) => cell.trim());
      if (cells.some(Boolean)) take(cells, row);
      row++;
    },
  });
}
