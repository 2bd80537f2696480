import type { Storage } from "../core/storage.js";
import type { View } from "../core/view.js";
import type { KernelSource, Target } from "../language/ir.js";
import type { Arena } from "../memory/arena.js";

/** The ways to run kernels on a CPU, fastest first. */
export type EngineName = "x64" | "arm64" | "wasm" | "js";

/** A translated kernel. Its statements are not kept: they would be half of what each garbage collection has to mark. */
export interface Kernel extends Omit<KernelSource, "body" | "registerCount"> {
  /** What the engine's `translate` gave. */
  readonly code: unknown;
}

/** A kernel with its arguments. It touches no memory outside the extents of its views and its locals. */
export interface Launch {
  readonly kernel: Kernel;
  /** At least 1. */
  readonly blocks: number;
  /** Whether there is enough work to share among threads. */
  readonly parallel: boolean;
  /** One for each of the kernel's parameters. */
  readonly args: readonly (View | number)[];
}

/** JavaScript that works on the arrays of storages. It may launch kernels of its own. */
export interface HostStep {
  readonly reads: readonly View[];
  /** Elements outside these views keep their values. */
  readonly writes: readonly View[];
  readonly run: () => void;
}

/** A unit of work on the CPU. */
export type Step = Launch | HostStep;

/** Steps that are run many times. */
export interface Program {
  readonly steps: readonly Step[];
  /**
   * The byte offset, a multiple of 64, of each storage that only lives during a run. The engine gives these their
   * memory. Any other storage has an `array` when a run starts, which may be another one each time.
   */
  readonly arena: ReadonlyMap<Storage, number>;
  readonly arenaBytes: number;
  /** Where an engine that has no memory of its own puts them. */
  readonly memory?: Arena;
}

/** Runs a program once. `afterStep` is for profiles. */
export type ProgramRunner = (afterStep?: (index: number) => void) => void;

/** Turns kernels into something callable. An engine knows kernels and buffers, never ops. */
export interface Engine {
  readonly name: EngineName;
  readonly target: Target;
  /** How many threads a parallel launch would use if `wanted` were allowed. */
  threads(wanted: number): number;
  /** The kernel in the form that this engine runs. */
  translate(source: KernelSource): Kernel["code"];
  /** Returns when every block is done. Loads the kernel's code on first use. */
  run(launch: Launch, threads: number): void;
  /** Runs launches in turn. An engine that copies operands has this, and copies each just once. */
  runAll?(launches: readonly Launch[], threads: number): void;
  /** Readies a program. The memory that this takes goes when the runner is collected. */
  prepare(program: Program, threads: number): ProgramRunner;
  /** Unloads the code of a kernel. If the kernel is run again, it is loaded again. */
  forget(kernel: Kernel): void;
}
