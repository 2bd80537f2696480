import type { Storage } from "../../core/storage.js";
import type { Engine, Launch } from "../engine.js";
import { giveArenaArrays } from "../in-place.js";
import { StagedProgram } from "./program.js";
import { Runtime } from "./runtime.js";
import { wasmTarget } from "./target.js";
import { translate } from "./translate.js";

function takeShortcut({ kernel: { shortcut, parameters }, args }: Launch): boolean {
  return (
    shortcut?.((name, index) => args[parameters.findIndex((own) => own.name === name && own.index === index)]) ?? false
  );
}

/**
 * Starts the engine that runs kernels as WebAssembly SIMD, on copies of their operands. Throws an error that says why,
 * if that cannot be done here.
 */
export function startWasm(): Engine {
  const runtime = new Runtime();
  const noArena = new Map<Storage, number>();
  const runAll = (launches: readonly Launch[], threads: number): void => {
    const first = launches.findIndex((launch) => !takeShortcut(launch));
    if (first < 0) return;
    new StagedProgram(
      runtime,
      { steps: launches.slice(first), arena: noArena, arenaBytes: 0 },
      runtime.threads(threads),
    ).run();
  };
  return {
    name: "wasm",
    target: wasmTarget(runtime.features.relaxed),
    threads: (wanted) => runtime.threads(wanted),
    translate: (source) => translate(source, runtime.features),
    run: (launch, threads) => runAll([launch], threads),
    runAll,
    prepare(program, threads) {
      // Host steps get a twin of the arena. A view of the memory would be detached if they made it grow.
      if (program.steps.some((step) => "run" in step)) giveArenaArrays(program);
      const staged = new StagedProgram(runtime, program, runtime.threads(threads));
      return (afterStep) => staged.run(afterStep);
    },
    forget: (kernel) => runtime.forget(kernel),
  };
}
