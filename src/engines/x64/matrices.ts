// The matrix unit, which is AMX.
import { type MatrixOperation, STORED } from "../../language/ir.js";
import type { Elements } from "../native/selection.js";
import { RAX } from "./assembler.js";
import type { AvxListing } from "./listing.js";

/** What `ldtilecfg` reads: palette 1, then the bytes in a row of each register, then its rows. */
const CONFIGURATION = new Int32Array(16).fill(1, 0, 1).fill(0x0040_0040, 4, 8).fill(0x1010_1010, 12, 14);

/** Appends an instruction of the matrix unit. */
export function matrixOperation(
  listing: AvxListing,
  op: MatrixOperation,
  [first, second, third]: readonly number[],
  { pointer, stored, at, step = 0 }: Elements,
): void {
  if (op === "matrixLoad" || op === "matrixStore") {
    const scale = STORED[stored].bytes;
    listing.perform(typeof step === "number" ? [pointer] : [pointer, step], (code, [base, index = RAX]) => {
      if (typeof step === "number") code.moveNumber(RAX, step);
      code.vector(op === "matrixLoad" ? "tileloadd" : "tilestored", first, 0, {
        base,
        offset: at * scale,
        index,
        scale,
      });
    });
    return;
  }
  const configuration = listing.pooled(CONFIGURATION);
  listing.perform([], (code) => {
    if (op === "matricesOpen") code.vector("ldtilecfg", 0, 0, configuration);
    else if (op === "matricesClose") code.vector("tilerelease", 0, 0, 0);
    else if (op === "matrixClear") code.vector("tilezero", first, 0, 0);
    else code.vector("tdpbf16ps", first, third, second);
  });
}
