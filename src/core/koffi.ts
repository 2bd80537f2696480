// koffi, the optional package through which C functions and generated code are called.
import { reasonOf } from "./errors.js";
import { builtin, isLocationMadeUp, requireOptional } from "./platform.js";

/** The package's exports. */
export type Koffi = typeof import("koffi");

/** Loads koffi, or throws an error that says why it cannot be used here. */
export function loadKoffi(): Koffi {
  const process = builtin<NodeJS.Process>("process");
  if (!process) throw new Error("it needs Node or Deno");
  // Some releases of Bun crash as koffi loads.
  if (process.versions.bun) throw new Error("it needs Node or Deno, since Bun moves arrays in memory");
  try {
    return requireOptional<Koffi>("koffi");
  } catch (error) {
    const advice = isLocationMadeUp()
      ? `. This bundle looks for it from the working directory. A standalone Next.js build needs outputFileTracingIncludes: { "/**": ["node_modules/{koffi,@koromix}/**"] }`
      : "";
    throw new Error(`the optional package koffi did not load (${reasonOf(error)})${advice}`);
  }
}
