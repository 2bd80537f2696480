// Builds dist/: a few bundled chunks, since Node takes most of a millisecond for each module, and the types.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { entryPoints } from "./entry-points.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });
const shared = {
  entryPoints: entryPoints.map(({ source, stem }) => ({ in: source, out: stem })),
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "neutral",
  packages: "external",
  target: "es2023",
  logLevel: "warning",
};
const withoutNative = {
  name: "without-native",
  setup: (bundler) =>
    bundler.onResolve({ filter: /native\/start\.js$/ }, () => ({ path: resolve("src/engines/native/absent.ts") })),
};
await build({ ...shared, outdir: "dist" });
await build({ ...shared, outdir: "dist/browser", plugins: [withoutNative] });

// `require` reaches the same modules. It has a folder of its own so that TypeScript reads those types as CommonJS.
mkdirSync("dist/require");
writeFileSync("dist/require/package.json", '{ "type": "commonjs" }\n');
for (const { stem } of entryPoints) {
  writeFileSync(`dist/require/${stem}.js`, `module.exports = require("../${stem}.js");\n`);
  writeFileSync(`dist/require/${stem}.browser.js`, `module.exports = require("../browser/${stem}.js");\n`);
}

if (!process.argv.includes("--no-types")) {
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], {
    stdio: "inherit",
  });
  cpSync("dist/types", "dist/require/types", { recursive: true });
  for (const { stem, source } of entryPoints) {
    const types = `export * from "${source.replace("src", "types").replace(".ts", ".js")}";\n`;
    for (const folder of ["dist", "dist/require"]) writeFileSync(`${folder}/${stem}.d.ts`, types);
  }
}
