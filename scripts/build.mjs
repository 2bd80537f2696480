// Builds dist/: a few bundled chunks, since Node takes most of a millisecond for each module, and the types.
import { execFileSync } from "node:child_process";
import { cpSync, rmSync, writeFileSync } from "node:fs";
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
// `import` wherever it can load them. Other loaders, such as Jest's, get a copy in CommonJS. The `imports` of
// package.json choose.
const keepFilesApart = {
  name: "keep-files-apart",
  setup(bundler) {
    bundler.onResolve({ filter: /./ }, ({ path, kind }) =>
      kind === "entry-point" ? null : { path: path.replace(/^(\..*)\.js$/, "$1.cjs"), external: true },
    );
  },
};
await build({
  entryPoints: Object.keys(metafile.outputs),
  outdir: "dist/require/copy",
  outExtension: { ".js": ".cjs" },
  format: "cjs",
  platform: "neutral",
  bundle: true,
  plugins: [keepFilesApart],
  supported: { "dynamic-import": false },
  logOverride: { "empty-import-meta": "silent" }, // CommonJS has __filename, which is tried first.
  logLevel: "warning",
});
const forward = (file, target) => writeFileSync(`dist/require/${file}.cjs`, `module.exports = require("${target}");\n`);
for (const { stem } of entryPoints) {
  forward(stem, `#node/${stem}`);
  forward(`${stem}.browser`, `#browser/${stem}`);
}

if (!process.argv.includes("--no-types")) {
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], {
    stdio: "inherit",
  });
  cpSync("dist/types", "dist/require/types", { recursive: true });
  writeFileSync("dist/require/types/package.json", '{ "type": "commonjs" }\n');
  for (const { stem, source } of entryPoints) {
    const types = `export * from "${source.replace("src", "types").replace(".ts", ".js")}";\n`;
    for (const file of [`${stem}.d.ts`, `require/${stem}.d.cts`]) writeFileSync(`dist/${file}`, types);
  }
}
