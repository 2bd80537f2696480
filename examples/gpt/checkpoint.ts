// All that a run needs to go on bit for bit, in one file: the model, the optimizer, the random state and the losses.
import { existsSync } from "node:fs";
import * as pb from "pullback";
import * as io from "pullback/io";
import type * as nn from "pullback/nn";
import type * as optim from "pullback/optim";

interface Run {
  model: nn.Module;
  optimizer: optim.Optimizer;
  /** Text that must be the same for a run to resume from a file. */
  recipe: string;
}

const prefixed = (prefix: string, dict: nn.StateDict) => Object.entries(dict).map(([key, x]) => [prefix + key, x]);
const under = (prefix: string, dict: nn.StateDict) =>
  Object.fromEntries(
    Object.entries(dict).flatMap(([key, x]) => (key.startsWith(prefix) ? [[key.slice(prefix.length), x]] : [])),
  );

/** Saves a run with the loss of each step so far. */
export async function saveCheckpoint(
  path: string,
  { model, optimizer, losses, recipe }: Run & { losses: number[] },
): Promise<void> {
  const parts = [...prefixed("model.", model.stateDict()), ...prefixed("optimizer.", optimizer.stateDict())];
  await io.save(
    path,
    { ...Object.fromEntries(parts), random: pb.getRngState(), losses: pb.array(losses) },
    { metadata: { recipe } },
  );
}

/** Restores the state from a checkpoint if there is one, and returns the loss of each step so far. */
export async function resume(path: string, { model, optimizer, recipe }: Run): Promise<number[]> {
  if (!existsSync(path)) return [];
  if ((await io.loadMetadata(path)).recipe !== recipe) {
    throw new Error(`${path} is from another text or number of steps. Delete it, or choose another --out.`);
  }
  const saved = await io.load(path);
  model.loadStateDict(under("model.", saved));
  optimizer.loadStateDict(under("optimizer.", saved));
  pb.setRngState(saved.random);
  return saved.losses.toArray();
}
