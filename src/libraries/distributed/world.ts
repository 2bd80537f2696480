// This process's place in the job. Every exchange begins with a check that all ranks mean the same one, so that a
// mismatch, or a rank that has left, is an error and not a hang.
import { context } from "../../context.js";
import { misuse } from "../../core/errors.js";
import { builtin } from "../../core/platform.js";
import { launcher, Mpi } from "./mpi.js";

const EXIT = "the end of its program";
const LONGEST_INTENT = 400;

let mpi: Mpi | null | undefined;
/** Set once a rank is known to have gone on to leave the job, after which none may wait for it. */
let isBroken = false;

function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash;
}

/** What each rank intends, or `null` if all intend the same. */
function disagreement(world: Mpi, intent: string): string[] | null {
  const extremes = Int32Array.of(hashOf(intent), ~hashOf(intent));
  world.allReduce(extremes, "int32", "max");
  if (extremes[0] === ~extremes[1]) return null;
  const letters = new Int32Array(world.size * LONGEST_INTENT);
  for (let i = 0; i < Math.min(intent.length, LONGEST_INTENT); i++) {
    letters[world.rank * LONGEST_INTENT + i] = intent.charCodeAt(i);
  }
  world.allReduce(letters, "int32", "max");
  const intents = Array.from({ length: world.size }, (_, rank) =>
    String.fromCharCode(...letters.subarray(rank * LONGEST_INTENT, (rank + 1) * LONGEST_INTENT).filter(Boolean)),
  );
  isBroken = intents.includes(EXIT);
  return intents;
}

/** A rank that leaves without finalizing makes the launcher end the job, which is what a failure should do. */
function leave(world: Mpi, host: NodeJS.Process, code: number): void {
  if (code === 0 && !isBroken && !disagreement(world, EXIT)) {
    world.finalize();
    return;
  }
  const fate = code === 0 ? "ended while others still needed it" : `failed with exit code ${code}`;
  host.stderr.write(`Rank ${world.rank} of ${world.size} ${fate}, so the job ends.\n`);
  host.exitCode = code || 1;
}

/** Joins the job that `mpirun` started. Without one, the process is a world of one. Calling it again does nothing. */
export function init(): void {
  if (mpi !== undefined) return;
  const world = launcher() ? new Mpi() : null;
  const host = builtin<NodeJS.Process>("process");
  if (world) host?.on("exit", (code) => leave(world, host, code));
  mpi = world;
}

function joined(): Mpi | null {
  init();
  return mpi as Mpi | null;
}

/** This process's number, from 0. */
export const rank = (): number => joined()?.rank ?? 0;
/** How many processes the job has. */
export const worldSize = (): number => joined()?.size ?? 1;

/** Waits until every rank has come with the same op and details. Returns `null` in a world of one. */
export function meet(op: string, details: string): Mpi | null {
  // Refused in a world of one too, so that a script that works there works on many.
  if (context.tracer) {
    throw misuse(op)`it cannot be compiled. Compile the backward pass and the step apart, and call it between them.`;
  }
  const world = joined();
  if (!world || world.size === 1) return null;
  if (isBroken) throw misuse(op)`another rank has ended`;
  const intents = disagreement(world, `${op}(${details})`);
  if (!intents) return world;
  const differing = intents.findIndex((intent) => intent !== intents[0]);
  const other = Math.max(differing, 1); // Two long intents may differ only where they are cut off.
  throw misuse(op)`the ranks disagree: rank 0 is at ${intents[0]}, and rank ${other} at ${intents[other]}`;
}
