import type { Architecture } from "../native/architecture.js";
import { detectTarget } from "./cpu.js";
import { entry } from "./entry.js";
import { translate } from "./translate.js";

/** AVX2 or AVX-512, whichever the processor has. */
export const x64: Architecture = {
  name: "x64",
  entry,
  detect: detectTarget,
  translate,
};
