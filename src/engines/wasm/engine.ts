import type { Storage } from "../../core/storage.js";
import type { Engine } from "../engine.js";
import { giveArenaArrays } from "../in-place.js";
import { Machine } from "./machine.js";
import { StagedProgram } from "./program.js";
import { wasmTarget } from "./target.js";
import { translate } from "./translate.js";

/**
 * Starts the engine that runs kernels as WebAssembly SIMD, on copies of their operands. Throws an error that says why,
 * if that cannot be done here.
 */
export function startWasm(): Engine {
  const machine = new Machine();
  const noArena = new Map<Storage, number>();
  return {
    name: "wasm",
    target: wasmTarget(machine.features.relaxed),
    threads: (wanted) => machine.threads(wanted),
    translate: (source) => translate(source, machine.features),
    run(launch, threads) {
      new StagedProgram(machine, { steps: [launch], arena: noArena, arenaBytes: 0 }, machine.threads(threads)).run();
    },
    prepare(program, threads) {
      // Host steps get a twin of the arena. A view of the memory would be detached if they made it grow.
      if (program.steps.some((step) => "run" in step)) giveArenaArrays(program);
      const staged = new StagedProgram(machine, program, machine.threads(threads));
      return (afterStep) => staged.run(afterStep);
    },
    forget: (kernel) => machine.forget(kernel),
  };
}
