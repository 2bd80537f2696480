import { readFileSync } from "node:fs";
import { basename } from "node:path";

const { name, exports } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));

/** The package's entry points, read from its `exports`: the import name, the source file and the built file's stem. */
export const entryPoints = Object.entries(exports)
  .filter(([, target]) => target.types)
  .map(([subpath, target]) => {
    const stem = basename(target.default, ".js");
    const folder = stem === "index" ? "src" : `src/libraries/${stem === "ops" ? "op-classes" : stem}`;
    return { specifier: name + subpath.slice(1), source: `./${folder}/index.ts`, stem };
  });
