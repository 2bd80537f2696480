// The size of the memory that each thread has to itself during a launch.
import { roundUp } from "../core/shape.js";
import { STORED } from "../language/ir.js";
import type { Launch } from "./engine.js";

/** The next multiple of a cache line. */
export const wholeLines = (bytes: number): number => roundUp(bytes, 64);

/** The bytes of the local that is argument number `index`. */
export const localSize = ({ kernel, args }: Launch, index: number): number =>
  wholeLines((args[index] as number) * STORED[kernel.parameters[index].stored ?? kernel.dtype].bytes);

/** The bytes of all of a launch's locals. */
export function localBytesOf(launch: Launch): number {
  const { parameters } = launch.kernel;
  let bytes = 0;
  for (let i = 0; i < parameters.length; i++) if (parameters[i].kind === "local") bytes += localSize(launch, i);
  return bytes;
}
