import { context, withContext } from "../context.js";
import type { DType } from "../core/dtype.js";
import { type Shape, sizeOf } from "../core/shape.js";
import { NO_ARRAY, Storage } from "../core/storage.js";
import { type View, wholeView } from "../core/view.js";
import { borrow, withTemporaries } from "../memory/ownership.js";
import type { Kernel, Launch, Step } from "./engine.js";
import { currentEngine, currentThreads } from "./select.js";

/** Less work than this, in vector-unit operations on single elements, is over before a second thread can help. */
const LEAST_PARALLEL_WORK = 200_000;

/** The context of work that is done once, and at once. */
const DIRECT = { steps: null, prefersKernels: false };

/** A launch's arguments, under the names that the kernel declared. Others are ignored. */
export type Arguments = Readonly<Record<string, View | number | readonly (View | number)[] | null | undefined>>;

/**
 * Runs blocks 0 to `blocks - 1` of a kernel. `work` decides on threads: count 1 for a multiply-add in a register
 * tile, and about 8 for an element that streams through memory. The arguments may come in several objects, of which
 * the last wins: spreading them into one would take longer than the rest of the launch.
 */
export function launch(kernel: Kernel, blocks: number, work: number, ...named: Arguments[]): void {
  if (blocks === 0) return;
  const args: (View | number)[] = [];
  for (const { name, index } of kernel.parameters) {
    let value: Arguments[string];
    for (let i = named.length - 1; i >= 0 && value === undefined; i--) value = named[i][name];
    const given = index < 0 ? value : (value as readonly (View | number)[] | undefined)?.[index];
    if (given === undefined || given === null) throw new Error(`kernel ${kernel.name} was not given ${name}`);
    args.push(given as View | number);
  }
  const step: Launch = { kernel, blocks, parallel: blocks > 1 && work >= LEAST_PARALLEL_WORK, args };
  if (context.steps) context.steps.push(step);
  else currentEngine().run(step, currentThreads());
}

/** Runs JavaScript that works on the arrays of these views. It must fetch `storage.array` each time it runs. */
export function onHost(reads: readonly View[], writes: readonly View[], run: () => void): void {
  if (context.steps) context.steps.push({ reads, writes, run });
  else if (context.prefersKernels) withContext(DIRECT, run);
  else run();
}

/**
 * Row-major working memory with undefined contents, which lasts until the call ends. `compile` places it in its arena.
 */
export function temporary(dtype: DType, shape: Shape): View {
  const storage = new Storage(dtype, sizeOf(shape), NO_ARRAY);
  if (!context.steps) borrow(storage);
  return wholeView(storage, shape);
}

/** The steps that `plan` asks for, none of which has been run. */
export function record(plan: () => void): Step[] {
  const steps: Step[] = [];
  withContext({ steps, prefersKernels: true }, plan);
  return steps;
}

/** Carries out `work` at once, even while recording: for tables of constants that kernels compute. */
export const immediately = (work: () => void): void => withContext(DIRECT, () => withTemporaries(work));
