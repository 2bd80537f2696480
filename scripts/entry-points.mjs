import { readFileSync } from "node:fs";

const { name, exports } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));

/** The package's entry points, read from its `exports`: the import name, the source file and the built file's stem. */
export const entryPoints = Object.entries(exports)
  .filter(([, target]) => target.types)
  .map(([subpath, target]) => ({
    specifier: name + subpath.slice(1),
    source: target.types.replace("dist/types", "src").replace(".d.ts", ".ts"),
    stem: target.default.replace("./dist/", "").replace(".js", ""),
  }));
