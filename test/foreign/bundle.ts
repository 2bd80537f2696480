// Bundles test files, with the source and a small runner, into one program: tsx bundle.ts OUTFILE FILE...
// The program takes a pattern for the names of the tests to run.
import { resolve } from "node:path";
import { build } from "esbuild";
import { entryPoints } from "../../scripts/entry-points.mjs";

const [outfile, ...files] = process.argv.slice(2);
const runner = resolve("test/foreign/vitest.ts");
const imports = files.map((file) => `import ${JSON.stringify(resolve(file))};`).join("\n");

await build({
  stdin: {
    contents: `${imports} import { runTests } from "vitest"; await runTests(new RegExp(process.argv[2]));`,
    resolveDir: ".",
  },
  outfile,
  bundle: true,
  format: "esm",
  platform: "node",
  alias: Object.fromEntries(entryPoints.map(({ specifier, source }) => [specifier, source])),
  plugins: [
    {
      name: "runner",
      setup: (bundler) =>
        bundler.onResolve({ filter: /^vitest$/ }, ({ importer }) => (importer === runner ? null : { path: runner })),
    },
  ],
  logLevel: "error",
});
