// Reading CSV and TSV files.
import { checkChoice, checkFlag, checkInteger, checkOptions } from "../../../core/checks.js";
import { misuse, quote } from "../../../core/errors.js";
import { readFrom } from "../locations.js";
import type { Limits } from "../reading.js";
import { Column, SEPARATOR } from "./column.js";
import { GROUP_MARKS } from "./numerals.js";
import { forEachRow, guessDelimiter, type Parser } from "./records.js";
import { type Spelling, Table } from "./table.js";

/** The options of `loadTable`. */
export interface TableOptions extends Pick<Limits, "maxExpandedBytes"> {
  /** By default the one of tab, semicolon, bar and comma that splits the rows evenly. */
  delimiter?: string;
  /** By default the mark that the cells show. If none does, a comma beside semicolons and otherwise a point. */
  decimal?: "." | ",";
  /** What groups the digits of large numbers. Without it, a grouped number throws. */
  thousands?: string;
  /** How many lines come before the table, such as a title. */
  skipRows?: number;
  /** Whether the first row names the columns; true by default. */
  header?: boolean;
  /** The cells that are gaps, besides empty ones: "NA", "N/A", "n/a" and "#N/A" by default. */
  missing?: readonly string[];
  /** A label that `TextDecoder` knows; "utf-8" by default. */
  encoding?: string;
}

const OP = "loadTable";

function checked(options?: TableOptions): TableOptions {
  const known = ["delimiter", "decimal", "thousands", "skipRows", "header", "missing", "encoding"] as const;
  const given = checkOptions(OP, options, [...known, "maxExpandedBytes"]);
  const { delimiter = ",", decimal, thousands, missing = [] } = given;
  if (typeof delimiter !== "string" || !/^[^"\r\n\ufeff]+$/.test(delimiter)) {
    throw misuse(OP)`delimiter must be text without a quote or a line break, got ${quote(delimiter)}`;
  }
  if (decimal !== undefined) checkChoice(OP, "decimal", decimal, [".", ","]);
  const groupMarks = GROUP_MARKS.filter((mark) => mark !== decimal);
  if (thousands !== undefined) checkChoice(OP, "thousands", thousands, groupMarks);
  if (!Array.isArray(missing) || missing.some((cell) => typeof cell !== "string")) {
    throw misuse(OP)`missing must be an array of strings, got ${quote(missing)}`;
  }
  checkInteger(OP, "skipRows", given.skipRows ?? 0, 0);
  checkFlag(OP, "header", given.header);
  return given;
}

function decoded(op: string, bytes: Uint8Array, encoding = "utf-8"): string {
  const decoder = new TextDecoder(encoding, { fatal: true });
  try {
    const text = decoder.decode(bytes);
    if (!text.includes(SEPARATOR)) return text;
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
  throw misuse(op)`the file is not ${encoding} text, or holds a NUL. Give its encoding, such as
    { encoding: "windows-1252" } or { encoding: "utf-16le" }. A workbook must be saved as CSV first.`;
}

function withoutLines(text: string, count: number): string {
  let start = 0;
  for (let i = 0; i < count && start < text.length; i++) start = text.indexOf("\n", start) + 1 || text.length;
  return text.slice(start);
}

function spellingOf({ decimal, thousands, missing }: TableOptions, delimiter: string): Spelling {
  return {
    decimal: decimal ?? (thousands === "." ? "," : thousands === "," ? "." : undefined),
    usualDecimal: delimiter === ";" ? "," : ".",
    thousands,
    missing: new Set(missing ?? ["NA", "N/A", "n/a", "#N/A"]),
  };
}

/** The cells up to the last that has text. */
const widthOf = (cells: readonly string[]): number => cells.findLastIndex(Boolean) + 1;

function tableOf(op: string, parser: Parser, whole: string, options: TableOptions): Table {
  const { skipRows = 0, header = true } = options;
  const rest = withoutLines(whole.replace(/\r\n?/g, "\n"), skipRows);
  // Excel's way of naming the delimiter.
  const declared = /^sep=(.)\n/i.exec(rest)?.[1];
  const text = withoutLines(rest, declared ? 1 : 0);
  const delimiter = options.delimiter ?? declared ?? guessDelimiter(parser, text, header, options.decimal);
  const columns: Column[] = [];
  const rows: number[] = [];
  let first = { row: 0, width: 0 };

  forEachRow(op, parser, { text, delimiter, firstRow: skipRows + (declared ? 2 : 1) }, (cells, row) => {
    if (columns.length === 0) {
      first = { row, width: widthOf(cells) };
      for (const [j, cell] of cells.entries()) columns.push(new Column(header ? cell : `${j}`));
      if (header) return;
    }
    const width = widthOf(cells);
    const isBelowTitle = header && rows.length === 0 && first.width === 1 && width > 1;
    if (isBelowTitle || width > columns.length || cells.length < first.width) {
      const advice =
        width > first.width && rows.length < 10
          ? `If a title comes before the header in row ${row}, give the option { skipRows: ${row - 1} }.`
          : "A cell that holds the delimiter needs quotes, as a grouped number may, and a gap needs its delimiter.";
      throw misuse(op)`row ${row} has ${cells.length} cells, but row ${first.row} has ${first.width}. ${advice} If the
        delimiter is not ${quote(delimiter)}, give the option delimiter.`;
    }
    for (let j = 0; j < columns.length; j++) columns[j].push(cells[j] ?? "");
    rows.push(row);
  });

  if (columns.length === 0) throw misuse(op)`the file has no rows${skipRows > 0 ? " after those of skipRows" : ""}`;
  for (const column of columns) column.flush();
  // Spreadsheets write the empty columns that were once formatted.
  const used = columns.filter((column) => !header || column.isFilled || column.name !== "");
  return new Table(used, rows, spellingOf(options, delimiter));
}

/**
 * Reads a CSV or TSV file, gzipped or not, from a path or a URL. Empty rows and spaces around cells are dropped.
 * @example const table = await io.loadTable("plants.csv"); table.numbers(["height", "age"]).mean(0);
 */
export async function loadTable(location: string | URL, options?: TableOptions): Promise<Table> {
  const given = checked(options);
  const { default: parser } = await import("papaparse");
  return readFrom(OP, location, { maxExpandedBytes: given.maxExpandedBytes }, function* (source) {
    const text = decoded(source.op, yield* source.bytes("the table", 0, source.size), given.encoding);
    return tableOf(source.op, parser, text, given);
  });
}
