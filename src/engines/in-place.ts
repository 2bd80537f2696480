import { DTYPES } from "../core/dtype.js";
import { Arena } from "../memory/arena.js";
import type { Launch, Program, ProgramRunner, Step } from "./engine.js";

/** Tells how many bytes past a multiple of 64 an array starts. */
type Misalignment = (array: Uint8Array) => number;

/** Gives each storage of a program's arena its part of one buffer. */
export function giveArenaArrays(
  { arena, arenaBytes, memory = new Arena() }: Program,
  misalignment: Misalignment = () => 0,
): void {
  const buffer = memory.reserve(arenaBytes + 128);
  const start = (64 - misalignment(new Uint8Array(buffer, 0, 64))) % 64;
  for (const [storage, offset] of arena) {
    const facts = DTYPES[storage.dtype];
    storage.array = new facts.Array(buffer, start + offset, storage.size * facts.width);
    storage.address = 0;
  }
}

/** What runs consecutive launches. */
export interface LaunchRunner {
  run(afterLaunch?: (index: number) => void): void;
}

/** Runs steps in turn. `prepare` readies each stretch of launches between host steps. */
export function runnerOf(
  steps: readonly Step[],
  prepare: (launches: readonly Launch[]) => LaunchRunner,
): ProgramRunner {
  const parts: ProgramRunner[] = [];
  for (let index = 0; index < steps.length; ) {
    const [first, step] = [index, steps[index++]];
    if ("kernel" in step) {
      while (index < steps.length && "kernel" in steps[index]) index++;
      const launches = prepare(steps.slice(first, index) as Launch[]);
      parts.push((afterStep) => launches.run(afterStep && ((i) => afterStep(first + i))));
    } else {
      parts.push((afterStep) => {
        step.run();
        afterStep?.(first);
      });
    }
  }
  return (afterStep) => {
    for (const part of parts) part(afterStep);
  };
}

/** Readies a program for an engine that runs one launch at a time. */
export function prepareInPlace(program: Program, run: (launch: Launch) => void): ProgramRunner {
  giveArenaArrays(program);
  return runnerOf(program.steps, (launches) => ({
    run(afterLaunch) {
      for (const [index, launch] of launches.entries()) {
        run(launch);
        afterLaunch?.(index);
      }
    },
  }));
}
