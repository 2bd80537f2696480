import type { Architecture } from "../native/architecture.js";
import type { ArmFeature } from "../native/system.js";
import { Assembler, X16 } from "./assembler.js";
import { arm64Target } from "./target.js";
import { translate } from "./translate.js";

/** The optional instructions that kernels can use. */
export const FEATURES: readonly ArmFeature[] = ["DotProd", "I8MM", "BF16"];

function entry(): Uint8Array {
  const code = new Assembler();
  // The thread that installs a kernel clears the caches of all cores. Each must still drop what it has fetched ahead.
  code.control("isb");
  code.move(X16, { base: 0, offset: 0 });
  code.control("br", X16);
  return code.finish();
}

/** NEON, with the dot products that the processor has. */
export const arm64: Architecture = {
  name: "arm64",
  entry,
  detect({ system: { hasArmFeature } }) {
    if (!hasArmFeature) throw new Error("it runs on Linux and macOS");
    return arm64Target(FEATURES.filter(hasArmFeature));
  },
  translate,
};
