// Each page's `js` blocks run as one program. A line that ends in `// → value` must give that value.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "vitest";
import { installPacked } from "./support/packed.js";
import { ROOT, scratchFolder, succeed } from "./support/system.js";

const pages = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const programs = pages.flatMap((page) => {
  const blocks = [...readFileSync(join(ROOT, page), "utf8").matchAll(/```js\r?\n(.*?)```/gs)].map((match) => match[1]);
  return blocks.length > 0
    ? [[page, blocks.join("\n").replace(/^(.+); \/\/ → (.+)$/gm, "assert.deepEqual($1, $2);")]]
    : [];
});

const folder = scratchFolder();
installPacked(folder, ["fflate", "papaparse", "@bufbuild", "koffi", "@koromix"]);

test.each(programs)("the samples in %s run", async (_, program) => {
  await succeed(
    process.execPath,
    ["--input-type=module", "-e", `import assert from "node:assert/strict";\n${program}`],
    { cwd: folder },
  );
});
