// Bundles files, with the source, into one program: tsx bundle.ts [--remote] OUTFILE FILE...
// Test files get a small runner, which takes a pattern for the names of the tests to run.
// With --remote the program is one for remote/run.sh, in which a process under qemu runs the kernels.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { entryPoints } from "../../scripts/entry-points.mjs";

const { values, positionals } = parseArgs({ options: { remote: { type: "boolean" } }, allowPositionals: true });
const [outfile, ...files] = positionals;
const runner = resolve("test/foreign/vitest.ts");
const lines = files.map((file) => `import ${JSON.stringify(resolve(file))};`);
if (files[0].endsWith(".test.ts")) {
  lines.push('import { runTests } from "vitest";', "await runTests(new RegExp(process.argv[2]));");
}

await build({
  stdin: { contents: lines.join("\n"), resolveDir: "." },
  outfile,
  bundle: true,
  format: "esm",
  platform: "node",
  alias: Object.fromEntries(entryPoints.map(({ specifier, source }) => [specifier, source])),
  define: values.remote ? { "process.arch": '"arm64"' } : {},
  plugins: [
    {
      name: "stand-ins",
      setup(bundler) {
        bundler.onResolve({ filter: /^vitest$/ }, ({ importer }) => (importer === runner ? null : { path: runner }));
        if (!values.remote) return;
        bundler.onResolve({ filter: /start\.native\.js$/ }, () => ({ path: resolve("test/foreign/remote/client.ts") }));
      },
    },
  ],
  logLevel: "error",
});
