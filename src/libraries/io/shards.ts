// The index of a checkpoint that is split into several files: JSON whose weight_map gives the file of each key.
import { isPlainObject } from "../../core/checks.js";
import { quote } from "../../core/errors.js";
import { isBelow } from "./paths.js";
import { chosen, type Keys, type Reading, type Source } from "./reading.js";

/** The keys to read from each file. */
export function* readShardIndex(source: Source, keys: Keys): Reading<Map<string, string[]>> {
  const index = yield* source.json("the index", 0, source.size);
  if (!isPlainObject(index.weight_map))
    throw source.fail`this is JSON, but has no weight_map as an index of shards does`;
  const shards = new Map<string, string[]>();
  for (const [key, name] of chosen(source, Object.entries(index.weight_map), keys)) {
    if (typeof name !== "string" || !isBelow(name))
      throw source.fail`the shard of ${quote(key)} must be in the index's folder, got ${quote(name)}`;
    if (!shards.has(name)) shards.set(name, []);
    shards.get(name)?.push(key);
  }
  return shards;
}
