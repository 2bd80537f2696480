import type { KernelSource, Target } from "../../language/ir.js";
import type { Native } from "./native.js";
import type { OperatingSystem } from "./system.js";

/** The processors for which there is machine code, by Node's names for them. */
export type NativeName = "x64" | "arm64";

/** All in which the native engines differ. */
export interface Architecture {
  readonly name: NativeName;
  /** The function that threads call, which goes on to the kernel that the frame names. */
  entry(convention: OperatingSystem["convention"]): Uint8Array;
  /** What this processor can do. Throws an error that says why, if that is too little. */
  detect(native: Native): Target;
  /** A function `(frame, thread, first, end)` that runs the blocks from `first` up to `end`, and may lie anywhere. */
  translate(source: KernelSource, target: Target): Uint8Array;
}
