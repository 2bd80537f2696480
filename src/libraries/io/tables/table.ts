import { checkOptions } from "../../../core/checks.js";
import { checkDtype, DTYPES, type DType, isInexact } from "../../../core/dtype.js";
import { misuse, quote, type TensorError } from "../../../core/errors.js";
import { fromArray } from "../../../dispatch/devices.js";
import type { Tensor } from "../../../dispatch/tensor.js";
import { masked } from "../../../ops/masks.js";
import { cast } from "../../../primitives/map.js";
import { type Column, SEPARATOR } from "./column.js";
import { adviceFor, type DecimalMark, markIn, numeralOf } from "./numerals.js";

/** How a table spells numbers and gaps. */
export interface Spelling {
  /** What the caller gave, if anything. */
  readonly decimal: DecimalMark | undefined;
  /** What goes with the delimiter, for a table whose cells do not tell. */
  readonly usualDecimal: DecimalMark;
  readonly thousands: string | undefined;
  readonly missing: ReadonlySet<string>;
}

/** How far down a header may lie that a title has displaced. */
const MOST_TITLE_ROWS = 20;
const AS_GAP = "If it marks a gap, list it in the option missing. text() reads any column.";

/** The whole number that a numeral spells, if an integer dtype holds it. */
function wholeIn(dtype: DType, numeral: string): bigint | null {
  const isDigits = /^[-+]?\d+$/.test(numeral);
  if (!isDigits && !Number.isSafeInteger(Number(numeral))) return null;
  const value = BigInt(isDigits ? numeral : Number(numeral));
  const bits = dtype === "bool" ? 1 : 8 * DTYPES[dtype].itemsize;
  const wrapped = dtype === "bool" || dtype === "uint8" ? BigInt.asUintN(bits, value) : BigInt.asIntN(bits, value);
  return wrapped === value ? value : null;
}

/** The columns of a CSV or TSV file, as `loadTable` gives them. */
export class Table {
  /** The names in the header, or without one "0", "1" and so on. */
  readonly names: readonly string[];
  readonly #columns: readonly Column[];
  /** The number of each row in the file, as a spreadsheet shows it. */
  readonly #rows: readonly number[];
  readonly #spelling: Spelling;
  #commonDecimal: DecimalMark | undefined;

  /** @internal */
  constructor(columns: readonly Column[], rows: readonly number[], spelling: Spelling) {
    this.names = columns.map(({ name }) => name);
    this.#columns = columns;
    this.#rows = rows;
    this.#spelling = spelling;
  }

  /** The cells of a column, without the spaces around them. */
  text(name: string): string[] {
    const cells: string[] = [];
    this.#column("text", name).forEach((cell) => void cells.push(cell));
    return cells;
  }

  /**
   * One column as a vector, or several as a matrix, in float64 unless `dtype` says otherwise. Gaps are masked; without
   * any there is no mask. A cell that is no number, or does not fit an integer dtype, throws.
   */
  numbers(names: string | readonly string[], options?: { dtype?: DType }): Tensor {
    const dtype = checkDtype("numbers", checkOptions("numbers", options, ["dtype"]).dtype ?? "float64");
    const columns = (Array.isArray(names) ? names : [names]).map((name) => this.#column("numbers", name));
    const shape = Array.isArray(names) ? [this.#rows.length, columns.length] : [this.#rows.length];
    const size = this.#rows.length * columns.length;
    const values = isInexact(dtype) ? new Float64Array(size).fill(Number.NaN) : new BigInt64Array(size);
    const gaps = new Uint8Array(size);
    const { thousands, missing } = this.#spelling;
    for (const [j, column] of columns.entries()) {
      const decimal = this.#decimalOf(column);
      const refusal = (cell: string, i: number, fault: string): TensorError =>
        misuse("numbers")`${quote(cell)} in row ${this.#rows[i]}, column ${quote(column.name)}, ${fault}`;
      column.forEach((cell, i) => {
        const at = i * columns.length + j;
        if (cell === "" || missing.has(cell)) {
          gaps[at] = 1;
          return;
        }
        const numeral = numeralOf(cell, decimal, thousands);
        if (numeral === null) {
          const asHeader = `If that row is the header, give the option { skipRows: ${this.#rows[i] - 1} }.`;
          const advice = adviceFor(cell, decimal) ?? (i === 0 ? `${asHeader} ${AS_GAP}` : AS_GAP);
          throw refusal(cell, i, `is not a number. ${advice}`);
        }
        const value = values instanceof Float64Array ? Number(numeral) : wholeIn(dtype, numeral);
        if (value === null) throw refusal(cell, i, `does not fit in ${dtype}`);
        values[at] = value;
      });
    }
    const read = fromArray(values, isInexact(dtype) ? "float64" : "int64", shape);
    return masked(cast(read, dtype), gaps.includes(1) ? fromArray(gaps, "bool", shape) : null);
  }

  /** A column whose own cells do not tell, such as one of 1.234 and 5.678, follows the others. */
  #decimalOf(column: Column): DecimalMark {
    const own = this.#spelling.decimal ?? markIn([column]);
    if (own) return own;
    this.#commonDecimal ??= markIn(this.#columns) ?? this.#spelling.usualDecimal;
    return this.#commonDecimal;
  }

  #column(op: string, name: string): Column {
    const found = this.#columns.filter((column) => column.name === name);
    if (found.length === 1) return found[0];
    if (found.length > 1) {
      throw misuse(op)`${found.length} columns are named ${quote(name)}. To read them by their places, load the table
        with { header: false, skipRows: ${(this.#rows[0] ?? 2) - 1} }.`;
    }
    const lower = this.#columns
      .map(({ chunks }) => chunks[0]?.split(SEPARATOR, MOST_TITLE_ROWS).indexOf(name) ?? -1)
      .find((index) => index >= 0);
    const hint =
      lower === undefined
        ? ""
        : ` If row ${this.#rows[lower]} is the header, give the option { skipRows: ${this.#rows[lower] - 1} }.`;
    throw misuse(op)`no column is named ${quote(name)}. The names are ${this.names}.${hint}`;
  }
}
