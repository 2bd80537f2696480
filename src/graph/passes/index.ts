// What is done to a graph before it runs. Each pass is a function from graph to graph.
import type { Graph } from "../graph.js";
import { fuse } from "./fuse.js";
import { lower } from "./lower.js";
import { withoutDeadCalls, withoutRepeats } from "./prune.js";
import { withSharedHeads } from "./share-heads.js";

const PASSES: readonly ((graph: Graph) => Graph)[] = [
  lower,
  withoutRepeats,
  withSharedHeads,
  withoutDeadCalls,
  fuse,
  withoutDeadCalls,
];

/** A graph of as few kernels as will do the same. */
export const optimize = (graph: Graph): Graph => PASSES.reduce((current, pass) => pass(current), graph);
