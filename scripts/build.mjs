// Builds dist/: a few bundled chunks, since Node takes most of a millisecond for each module, and the types.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { inLayers, withoutNative } from "./browser.mjs";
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
const { metafile } = await build({ ...shared, outdir: "dist", metafile: true });
await build({ ...shared, outdir: "dist/browser", plugins: [withoutNative, inLayers(metafile)] });

// `require` has a folder of its own, so that TypeScript reads its types as CommonJS. It reaches the same modules as
// `import` wherever it can load them. Other loaders, such as Jest's, get a copy in CommonJS.
await build({
  entryPoints: Object.keys(metafile.outputs),
  outdir: "dist/require/copy",
  format: "cjs",
  supported: { "dynamic-import": false },
  logOverride: { "empty-import-meta": "silent" }, // CommonJS has __filename, which is tried first.
  logLevel: "warning",
});
const choice = (shared) => ({
  ...Object.fromEntries(["module-sync", "module", "bun", "deno"].map((condition) => [condition, shared])),
  default: "./copy/*.js",
});
const imports = { "#node/*": choice("./shared/*.js"), "#browser/*": choice("./shared/*.browser.js") };
writeFileSync("dist/require/package.json", `${JSON.stringify({ type: "commonjs", imports }, null, 2)}\n`);
mkdirSync("dist/require/shared");
const forward = (file, target) => writeFileSync(`dist/require/${file}.js`, `module.exports = require("${target}");\n`);
for (const { stem } of entryPoints) {
  forward(stem, `#node/${stem}`);
  forward(`${stem}.browser`, `#browser/${stem}`);
  forward(`shared/${stem}`, `../../${stem}.js`);
  forward(`shared/${stem}.browser`, `../../browser/${stem}.js`);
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
