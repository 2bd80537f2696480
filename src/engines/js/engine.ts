import type { Engine, Launch } from "../engine.js";
import { prepareInPlace } from "../in-place.js";
import { type Interpreted, interpret } from "./interpreter.js";

const run = ({ kernel, args, blocks }: Launch): void => (kernel.code as Interpreted)(args, blocks);

/** Runs kernels one lane at a time, with no generated code, so that no security policy can forbid it. */
export const jsEngine: Engine = {
  name: "js",
  target: {
    name: "js",
    vectorBytes: 0,
    registers: 16,
    maskedLoads: true,
    isNative: false,
    has: (op) => op !== "dotBfloat16",
  },
  threads: () => 1,
  translate: interpret,
  run,
  prepare: (program) => prepareInPlace(program, run),
  forget: () => {},
};
