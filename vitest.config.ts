import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { defineConfig } from "vitest/config";
import { entryPoints } from "./scripts/entry-points.mjs";

const [ROOT, BUILT] = [".", "out/tested"].map((path) => fileURLToPath(new URL(path, import.meta.url)));

/** The source files that tests import besides the entry points. */
const internals = readdirSync(join(ROOT, "test"), { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".ts"))
  .flatMap((file) => [...readFileSync(join(ROOT, "test", file), "utf8").matchAll(/"(?:\.\.\/)+(src\/.+)\.js"/g)])
  .map(([, path]) => `./${path}.ts`);

// Vitest would take seconds to load the source for each test file, module by module. So Node loads a few bundled chunks.
buildSync({
  absWorkingDir: ROOT,
  entryPoints: [...new Set([...entryPoints.map(({ source }) => source), ...internals])],
  outbase: "src",
  outdir: BUILT,
  bundle: true,
  splitting: true,
  sourcemap: true,
  format: "esm",
  platform: "neutral",
  packages: "external",
  target: "es2023",
});

export default defineConfig({
  resolve: {
    alias: [
      { find: /^(?:\.\.\/)+src(?=\/)/, replacement: BUILT },
      ...entryPoints.map(({ specifier, source }) => ({
        find: new RegExp(`^${specifier}$`),
        replacement: join(BUILT, source.replace(/^\.\/src\/(.+)\.ts$/, "$1.js")),
      })),
    ],
  },
  test: {
    include: ["test/**/*.test.ts"],
    server: { deps: { external: [/out\/tested\//] } },
    // By default it leaves a core idle, which is half of a small machine.
    maxWorkers: Math.min(availableParallelism(), 8),
    testTimeout: 300_000,
    hookTimeout: 120_000,
  },
});
