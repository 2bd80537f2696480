import type { Kernel } from "../../language/ir.js";
import type { Engine, Launch } from "../engine.js";
import { prepareInPlace } from "../in-place.js";
import { type Interpreted, interpret } from "./interpreter.js";

const interpreted = new WeakMap<Kernel, Interpreted>();

function run({ kernel, args, blocks }: Launch): void {
  let runBlocks = interpreted.get(kernel);
  if (!runBlocks) {
    runBlocks = interpret(kernel);
    interpreted.set(kernel, runBlocks);
  }
  runBlocks(args, blocks);
}

/** Runs kernels one lane at a time, with no generated code, so that no security policy can forbid it. */
export const jsEngine: Engine = {
  name: "js",
  target: { name: "js", vectorBytes: 0 },
  threads: () => 1,
  run,
  prepare: (program) => prepareInPlace(program, run),
  forget: (kernel) => interpreted.delete(kernel),
};
