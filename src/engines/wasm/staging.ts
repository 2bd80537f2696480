// Decides what is copied in and out of the memory, and when. A footprint goes in just before the first kernel that reads
// it, and out only when JavaScript needs it, so that what passes from kernel to kernel never leaves.
import type { Storage } from "../../core/storage.js";
import type { HostStep, Launch, Step } from "../engine.js";
import { covers, type Footprint, footprintOf, overlaps } from "./footprint.js";

/** A storage whose values are at times in its array, and at times in the memory. */
export interface Staged {
  /** The entries of its array from the first that a kernel touches to the last. */
  start: number;
  end: number;
  /** Where entry 0 would be in the memory, in bytes from the start of the run's own part. Set by the layout. */
  origin: number;
  /** While planning: the footprints that are up to date in the memory. */
  present: Footprint[];
  /** While planning: the copies that would bring the array up to date. */
  owed: Copy[];
  /** While planning: every write by a kernel so far. */
  readonly writes: Copy[];
}

/** A copy between an array and the memory. */
export interface Copy {
  readonly footprint: Footprint;
  readonly staged: Staged;
  /** For a copy out, the step that wrote the footprint; `null` for a copy in. */
  readonly writtenBy: number | null;
}

/** The copies that a list of steps needs. */
export class Staging {
  readonly storages = new Map<Storage, Staged>();
  /** The copies to make before each step, and last those to make at the end. */
  readonly copies: Copy[][] = [];
  /** The copies that may be made while each step runs, since it writes none of their entries and needs none of them. */
  readonly alongside: Copy[][];
  private due: Copy[] = [];

  /** `arena` holds the storages that nothing reads after the last step. */
  constructor(steps: readonly Step[], arena: ReadonlyMap<Storage, number>) {
    this.alongside = steps.map(() => []);
    const seenByHost = new Set<Storage>();
    for (const step of steps) {
      if ("run" in step) for (const view of [...step.reads, ...step.writes]) seenByHost.add(view.storage);
    }
    const isStaged = (storage: Storage): boolean => !arena.has(storage) || seenByHost.has(storage);
    for (const step of steps) {
      if ("run" in step) this.planHostStep(step);
      else this.planLaunch(step, isStaged);
      const before = this.copies.length - 1;
      if (before >= 0 && "kernel" in steps[before]) {
        const isEarly = ({ footprint, staged }: Copy): boolean =>
          !arena.has(footprint.storage) && staged.writes.every(({ writtenBy }) => writtenBy === before + 1);
        this.alongside[before] = this.due.filter(isEarly);
        this.due = this.due.filter((copy) => !isEarly(copy));
      }
      this.copies.push(this.due);
      this.due = [];
    }
    for (const [storage, { owed, writes }] of this.storages) {
      for (const copy of arena.has(storage) ? [] : owed) {
        const last = writes.findLast(({ footprint }) => overlaps(footprint, copy.footprint))?.writtenBy as number;
        (this.alongside[last + 1] ?? this.due).push(copy);
      }
    }
    this.copies.push(this.due);
  }

  private planLaunch({ kernel, args }: Launch, isStaged: (storage: Storage) => boolean): void {
    const written: Copy[] = [];
    for (let i = 0; i < args.length; i++) {
      const arg = args[i];
      const { kind } = kernel.parameters[i];
      const footprint = typeof arg !== "number" && isStaged(arg.storage) && footprintOf(arg);
      if (!footprint) continue;
      const staged = this.include(footprint);
      if ((kind !== "output" || footprint.hasGaps) && !staged.present.some((other) => covers(other, footprint))) {
        this.settle(staged, footprint);
        this.due.push({ footprint, staged, writtenBy: null });
        staged.present.push(footprint);
      }
      if (kind !== "input") written.push({ footprint, staged, writtenBy: this.copies.length });
    }
    for (const copy of written) {
      const { footprint, staged } = copy;
      staged.writes.push(copy);
      if (!staged.present.some((other) => covers(other, footprint))) staged.present.push(footprint);
      if (!staged.owed.some((other) => covers(other.footprint, footprint))) staged.owed.push(copy);
    }
  }

  private planHostStep({ reads, writes }: HostStep): void {
    for (const view of [...reads, ...writes]) {
      const staged = this.storages.get(view.storage);
      const footprint = footprintOf(view);
      if (!staged || !footprint) continue;
      this.settle(staged, footprint);
      if (writes.includes(view)) staged.present = staged.present.filter((other) => !overlaps(other, footprint));
    }
  }

  /** Brings the array up to date where the footprint lies. */
  private settle(staged: Staged, footprint: Footprint): void {
    if (staged.owed.length === 0) return;
    this.due.push(...staged.owed.filter((copy) => overlaps(copy.footprint, footprint)));
    staged.owed = staged.owed.filter((copy) => !overlaps(copy.footprint, footprint));
  }

  /** All views of a storage share one stretch of the memory, so that they alias there as they do in the array. */
  private include({ storage, start, end }: Footprint): Staged {
    const staged = this.storages.get(storage) ?? { start, end, origin: 0, present: [], owed: [], writes: [] };
    staged.start = Math.min(staged.start, start);
    staged.end = Math.max(staged.end, end);
    this.storages.set(storage, staged);
    return staged;
  }
}
