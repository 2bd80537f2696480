import { BoundedCache } from "../core/cache.js";
import type { LaneType } from "../core/dtype.js";
import { KernelBuilder } from "../language/builder.js";
import type { Engine, Kernel } from "./engine.js";
import { currentEngine } from "./select.js";

const MOST_BYTES = 2 ** 25;
/** About what any engine keeps for a kernel, and for each value that the kernel computes. */
const [KERNEL_BYTES, REGISTER_BYTES] = [16_384, 32];

const kernels = new BoundedCache<{ kernel: Kernel; engine: Engine; bytes: number }>(
  MOST_BYTES,
  ({ bytes }) => bytes,
  ({ kernel, engine }) => engine.forget(kernel),
);

/**
 * The kernel for the current engine, built on first use. `variant` must spell out all else that `build` depends on:
 * the layout class, never a size.
 */
export function kernelFor(name: string, dtype: LaneType, variant: string, build: (k: KernelBuilder) => void): Kernel {
  const engine = currentEngine();
  return kernels.obtain(`${engine.target.name} ${name} ${dtype} ${variant}`, () => {
    const builder = new KernelBuilder(engine.target, dtype);
    build(builder);
    const source = builder.finish(name);
    const { lanes, parameters, shortcut } = source;
    const bytes = KERNEL_BYTES + REGISTER_BYTES * source.registerCount;
    return { kernel: { name, dtype, lanes, parameters, shortcut, code: engine.translate(source) }, engine, bytes };
  }).kernel;
}
