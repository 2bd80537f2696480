import type { Operation } from "./ir.js";

type Source = (lane: number, lanes: number, group: number) => number;

const SOURCES = {
  zipLow: (lane, lanes) => (lane >> 1) + (lane & 1) * lanes,
  zipHigh: (lane, lanes) => (lane >> 1) + (lane & 1) * lanes + lanes / 2,
  unzipEven: (lane) => 2 * lane,
  unzipOdd: (lane) => 2 * lane + 1,
  weaveEven: (lane, lanes, group) => (lane & group ? lanes + lane - group : lane),
  weaveOdd: (lane, lanes, group) => (lane & group ? lanes + lane : lane + group),
} satisfies Partial<Record<Operation, Source>>;

/** The operations that only pick lanes out of two vectors. */
export type Shuffle = keyof typeof SOURCES;
/** All of them. */
export const SHUFFLES = Object.keys(SOURCES) as Shuffle[];

/** Whether an operation is a shuffle. */
export const isShuffle = (op: Operation): op is Shuffle => op in SOURCES;

/** Which lane of the first operand followed by the second a shuffle puts in `lane`. */
export const sourceLane = (op: Shuffle, lane: number, lanes: number, group: number): number =>
  SOURCES[op](lane, lanes, group);
