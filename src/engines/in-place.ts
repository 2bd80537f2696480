import { DTYPES } from "../core/dtype.js";
import { allocateArray } from "../core/storage.js";
import type { Launch, Program, ProgramRunner } from "./engine.js";

/** Tells how many bytes past a multiple of 64 an array starts. */
type Misalignment = (array: Uint8Array) => number;

/** Gives each storage of a program's arena its part of one new buffer. */
export function giveArenaArrays({ arena, arenaBytes }: Program, misalignment: Misalignment = () => 0): void {
  const { buffer } = allocateArray("float64", Math.ceil(arenaBytes / 8) + 16);
  const start = (64 - misalignment(new Uint8Array(buffer, 0, 64))) % 64;
  for (const [storage, offset] of arena) {
    const facts = DTYPES[storage.dtype];
    storage.array = new facts.Array(buffer, start + offset, storage.size * facts.width);
    storage.address = 0;
  }
}

/** Readies a program for an engine that works on arrays where they are. */
export function prepareInPlace(
  program: Program,
  run: (launch: Launch) => void,
  misalignment?: Misalignment,
): ProgramRunner {
  giveArenaArrays(program, misalignment);
  const { steps } = program;
  return (afterStep) => {
    for (let index = 0; index < steps.length; index++) {
      const step = steps[index];
      if ("kernel" in step) run(step);
      else step.run();
      afterStep?.(index);
    }
  };
}
