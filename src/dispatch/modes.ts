import type { GraphNode } from "./graph.js";
import type { Call } from "./primitive.js";
import type { Tensor } from "./tensor.js";

/** The state that decides what is recorded. */
export const modes = {
  /** How many levels have been made. The tape has the number 0. */
  levelsMade: 0,
  /** How many of them are running their function. */
  levelsOpen: 0,
  /** Reverse levels up to this number record nothing; -1 outside `noGrad`. */
  mutedUpTo: -1,
  /** Set while `checkpoint` computes again, when boxes of finished levels act as they did. */
  isReplaying: false,
  /** The node whose gradient rule is running. */
  gradientOf: null as GraphNode | null,
  /** Sees each call that has been carried out. */
  observer: null as ((call: Call) => void) | null,
};

/** Runs `work` with some modes changed. */
export function withModes<T>(changes: Partial<typeof modes>, work: () => T): T {
  const before = Object.fromEntries(Object.keys(changes).map((key) => [key, modes[key as keyof typeof modes]]));
  Object.assign(modes, changes);
  try {
    return work();
  } finally {
    Object.assign(modes, before);
  }
}

/** Runs `work` without recording it for reverse mode. */
export const unrecorded = <T>(work: () => T): T => withModes({ mutedUpTo: modes.levelsMade }, work);

/** Whether anything would record or transform what is computed from a tensor. */
export const isWatched = (x: Tensor): boolean => x.box !== null || (x.variable !== null && modes.mutedUpTo < 0);
