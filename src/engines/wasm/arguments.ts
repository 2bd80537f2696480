// A launch's arguments as its kernel reads them: a slot of two int32 words for each. A pointer is held as its distance
// from the frame, so that frames and operands can be put anywhere in the memory, together.
import type { View } from "../../core/view.js";
import type { Launch } from "../engine.js";
import { localSize } from "../locals.js";

/** The size of one argument. For a local, the second word tells how far apart the threads' copies are. */
export const SLOT_BYTES = 8;

/** The memory of a launch's frame and operands. All three are distances from the start of the first frame. */
export interface Places {
  offsetOf(view: View): number;
  /** Where the first thread's locals start. */
  readonly locals: number;
  /** From one thread's locals to the next's. */
  readonly localBytes: number;
}

const bits = new DataView(new ArrayBuffer(SLOT_BYTES));

/** Adds the launch's frame to `words`, which holds the frames before it. Returns its offset in bytes. */
export function appendFrame(words: number[], launch: Launch, places: Places): number {
  const { kernel, args } = launch;
  const frame = 4 * words.length;
  let nextLocal = places.locals;
  for (let i = 0; i < args.length; i++) {
    const arg = args[i];
    const { kind } = kernel.parameters[i];
    if (typeof arg !== "number") words.push((places.offsetOf(arg) - frame) | 0, 0);
    else if (kind === "int") words.push(arg | 0, 0);
    else if (kind === "local") {
      words.push((nextLocal - frame) | 0, places.localBytes | 0);
      nextLocal += localSize(launch, i);
    } else {
      if (kernel.dtype === "float32") bits.setFloat32(0, arg, true);
      else bits.setFloat64(0, arg, true);
      words.push(bits.getInt32(0, true), bits.getInt32(4, true));
    }
  }
  return frame;
}
