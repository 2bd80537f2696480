import { cpSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./system.js";

/** Puts the files that the package ships, and some dependencies, into a folder's node_modules. It needs no network. */
export function installPacked(folder: string, dependencies: readonly string[]): void {
  const modules = join(folder, "node_modules");
  mkdirSync(modules);
  const { files } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  for (const name of [...files, "package.json"])
    cpSync(join(ROOT, name), join(modules, "pullback", name), { recursive: true });
  for (const name of dependencies) {
    if (existsSync(join(ROOT, "node_modules", name)))
      cpSync(join(ROOT, "node_modules", name), join(modules, name), { recursive: true });
  }
}

/** A module with a function `train`, which fits a small net and says on which engine. */
export const TRAINING = readFileSync(join(ROOT, "test/fixtures/train.mjs"), "utf8");
