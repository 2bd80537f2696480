import { BoundedCache } from "../core/cache.js";
import type { LaneType } from "../core/dtype.js";
import { KernelBuilder } from "../language/builder.js";
import type { Engine, Kernel } from "./engine.js";
import { currentEngine } from "./select.js";

const MOST_KERNELS = 1024;

const kernels = new BoundedCache<string, { kernel: Kernel; engine: Engine }>(MOST_KERNELS, ({ kernel, engine }) =>
  engine.forget(kernel),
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
    return { kernel: { name, dtype, lanes, parameters, shortcut, code: engine.translate(source) }, engine };
  }).kernel;
}
