// The plugins of the build for browsers, which make a page's download smaller.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";

/** The stand-in for a module that only Node can use: `x.absent.ts` for `x.native.ts`. Any other module is itself. */
const inPages = (path) => path.replace(/\.native\.[jt]s$/, ".absent.ts");

/** Swaps each such module for its stand-in. */
export const withoutNative = {
  name: "without-native",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\.native\.js$/ }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, inPages(path)),
    })),
};

/** Folders of src/, roughly each before those that import it. */
const LAYERS =
  `core engines/js engines/threads engines/wasm engines language formulas kernels memory dispatch primitives
  autodiff graph compile transforms ops`.split(/\s+/);

const layerOf = (path) => LAYERS.findIndex((folder) => path.startsWith(`src/${folder}/`));

/** The modules that the main entry loads at once in a page, from the metafile of the build for Node. */
function mainModules({ inputs }) {
  const modules = new Set(["src/index.ts"]);
  for (const module of modules) {
    for (const { path, kind, external } of inputs[module].imports) {
      if (kind === "import-statement" && !external && inPages(path) === path) modules.add(path);
    }
  }
  return [...modules].filter((path) => layerOf(path) >= 0);
}

/**
 * Makes every entry begin by importing the main entry's modules, layer by layer. They then form one chunk in which
 * similar code lies together, and gzip, which looks only 32 KB back, finds more of it repeated.
 */
export function inLayers(metafile) {
  const modules = mainModules(metafile).sort((a, b) => layerOf(a) - layerOf(b) || (a < b ? -1 : 1));
  const imports = modules.map((path) => `import ${JSON.stringify(resolve(path))};`).join("");
  const entries = Object.values(metafile.outputs).flatMap(({ entryPoint }) => (entryPoint ? resolve(entryPoint) : []));
  return {
    name: "in-layers",
    setup: (bundler) =>
      bundler.onLoad({ filter: /(index|start)\.ts$/ }, ({ path }) =>
        entries.includes(path) ? { loader: "ts", contents: imports + readFileSync(path, "utf8") } : undefined,
      ),
  };
}
