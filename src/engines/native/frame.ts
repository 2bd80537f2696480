// A launch as its kernel reads it: 64-bit words that hold the kernel's address, where locals start, the bytes of each
// thread's, and then the arguments.
import { DTYPES } from "../../core/dtype.js";
import type { Storage } from "../../core/storage.js";
import type { Launch } from "../engine.js";
import { localBytesOf, localSize } from "../locals.js";

/** The number of each word. */
export const FRAME = { code: 0, locals: 1, localBytes: 2, arguments: 3 } as const;

/** The size of a launch's frame. */
export const frameBytesOf = ({ args }: Launch): number => 8 * (FRAME.arguments + args.length);

/** Writes a whole number or an address as a word. */
export function writeWord(frame: DataView, word: number, value: number): void {
  frame.setInt32(8 * word, value, true);
  frame.setInt32(8 * word + 4, Math.floor(value / 2 ** 32), true);
}

/** Writes the frame, given the addresses of the code, of the locals and of each storage. */
export function writeFrame(
  frame: DataView,
  launch: Launch,
  code: number,
  locals: number,
  addressOf: (storage: Storage) => number,
): void {
  const { kernel, args } = launch;
  writeWord(frame, FRAME.code, code);
  writeWord(frame, FRAME.locals, locals);
  writeWord(frame, FRAME.localBytes, localBytesOf(launch));
  for (let i = 0, word: number = FRAME.arguments, nextLocal = 0; i < args.length; i++, word++) {
    const arg = args[i];
    const { kind } = kernel.parameters[i];
    if (typeof arg !== "number") {
      writeWord(frame, word, addressOf(arg.storage) + arg.offset * DTYPES[arg.dtype].itemsize);
    } else if (kind === "int") writeWord(frame, word, arg);
    else if (kind === "local") {
      writeWord(frame, word, nextLocal);
      nextLocal += localSize(launch, i);
    } else if (kernel.dtype === "float32") frame.setFloat32(8 * word, arg, true);
    else frame.setFloat64(8 * word, arg, true);
  }
}
