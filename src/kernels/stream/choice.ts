import { context } from "../../context.js";
import { environment } from "../../core/platform.js";
import { currentEngine } from "../../engines/select.js";

/** Plain loops finish this many elements before any engine has begun. */
const FEW_ELEMENTS = 32;
/** The same for each engine's launch. On js, plain loops always beat a kernel's one interpreted lane. */
const LEAST_ELEMENTS = { x64: 128, arm64: 128, wasm: 512, js: Infinity };

/** Set by PULLBACK_KERNELS=always, so that tests on small tensors reach the kernels. */
let isForced: boolean | undefined;

/** Whether a kernel is the faster way to get through `size` elements, where plain loops could do it too. */
export function repaysKernel(size: number): boolean {
  isForced ??= environment("PULLBACK_KERNELS") === "always";
  if (isForced || context.prefersKernels) return currentEngine().name !== "js";
  // Asking for the engine starts it, which a program with only tiny tensors need never do.
  return size > FEW_ELEMENTS && size >= LEAST_ELEMENTS[currentEngine().name];
}
