// The matrices of a quantized product, inside its kernels.
import type { KernelBuilder } from "../../language/builder.js";
import type { Stored } from "../../language/ir.js";
import type { MatrixPointer } from "../matmul/matrix-pointer.js";

/** What the scales and the result are stored as. */
export interface Types {
  readonly scales: Stored;
  readonly y: Stored;
}

/** All are row-major. A row of the weights makes a column of `y`. */
export type Operands = Readonly<Record<"rounded" | "codes" | "scales" | "y", MatrixPointer>>;

/** Declares each view under its name, and its row step as that name followed by "Step". */
export function operandsOf(k: KernelBuilder, types: Types): Operands {
  const matrix = (name: keyof Operands, type: Stored): MatrixPointer => ({
    start: name === "y" ? k.output(name, type) : k.input(name, type),
    rowStep: k.int(`${name}Step`),
    columnStep: 1,
  });
  return {
    rounded: matrix("rounded", "int32"),
    codes: matrix("codes", "int32"),
    scales: matrix("scales", types.scales),
    y: matrix("y", types.y),
  };
}
