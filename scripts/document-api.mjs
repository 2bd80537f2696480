// Writes the public API from the built declarations: a snapshot of the signatures, and a reference with their comments.
// Usage: node scripts/document-api.mjs SNAPSHOT REFERENCE
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { entryPoints } from "./entry-points.mjs";

const TYPES = new URL("../dist/types/", import.meta.url);
/** The compiler starts each top-level statement and comment in the first column, and indents all else but closers. */
const STATEMENT = /^(\/\*\*(?:(?!\*\/).)*\*\/\n)?((?:export|declare|import|type|interface) .*?)\n(?=[a-z/]|$(?!\n))/gms;
const DECLARATION = /^(?:export )?(?:declare )?(?:abstract )?(?:function|const|class|interface|type) (\w+)/;
const LIST = /^(import|export) (?:type )?(?:\{(.*)\}|\*) from "(\..*)\.js";$/;

const statementsOf = (file) =>
  [...readFileSync(file, "utf8").replaceAll("\r", "").matchAll(STATEMENT)].map(([, comment = "", text]) => ({
    file,
    comment,
    text,
  }));

/** Each name that a file exports, with the statements that declare it. */
function exportsOf(file) {
  const found = new Map();
  for (const statement of statementsOf(file).filter(({ text }) => text.startsWith("export"))) {
    const [name, list] = [DECLARATION.exec(statement.text)?.[1], LIST.exec(statement.text)];
    if (name) found.set(name, [...(found.get(name) ?? []), statement]);
    if (!list) continue;
    const theirs = exportsOf(new URL(`${list[3]}.d.ts`, file));
    const items = list[2]?.split(",").map((item) => item.trim().replace(/^type /, "")) ?? [...theirs.keys()];
    for (const [own, alias = own] of items.filter(Boolean).map((item) => item.split(" as "))) {
      if (!theirs.has(own)) throw new Error(`${fileURLToPath(file)} exports ${own}, whose declaration was not found`);
      found.set(
        alias,
        theirs.get(own).map((theirs) => ({ ...theirs, text: theirs.text.replace(` ${own}`, ` ${alias}`) })),
      );
    }
  }
  return found;
}

/** The members that the ops add to Tensor. */
function tensorMembers() {
  const added = statementsOf(new URL("ops/methods.d.ts", TYPES)).find(({ text }) => text.startsWith("declare module"));
  const text = added.text
    .split("\n")
    .slice(1, -1)
    .map((line) => line.slice(4))
    .join("\n");
  return { ...added, text };
}

/** The declarations of the types that a statement names, in its own file or in those that it imports. */
function typesNamedBy({ file, text }) {
  const statements = statementsOf(file);
  return [...new Set(withoutComments(text).match(/\b[A-Z]\w+/g))].flatMap((name) => {
    const imports = statements.map(({ text }) => LIST.exec(text));
    const source = imports.find((list) => list?.[1] === "import" && list[2].split(/\W+/).includes(name));
    return (source ? statementsOf(new URL(`${source[3]}.d.ts`, file)) : statements).filter(
      ({ text }) => DECLARATION.exec(text)?.[1] === name,
    );
  });
}

const tidy = (text) =>
  text
    .replace(/^(export )?(declare )?/, "")
    .replace(/^(?: *\/\*\*.*\*\/\n)? *(?:#private|private .*);\n/gm, "")
    .replace(/import\(".*?"\)\./g, "");
const withoutComments = (text) => text.replace(/^ *\/\*\*.*?\*\/\n/gms, "");

const [snapshot, reference] = [
  [],
  [
    "# API reference",
    "`npm run docs` generates this page from the doc comments. Each op on one main tensor is also a method.",
  ],
];
const listed = [];
function addSection(title, statements) {
  listed.push(...statements);
  snapshot.push(`// ${title}`, ...statements.map(({ text }) => withoutComments(tidy(text))), "");
  reference.push(
    `## ${title}`,
    `\`\`\`ts\n${statements.map(({ comment, text }) => comment + tidy(text)).join("\n")}\n\`\`\``,
  );
}

for (const { specifier, source } of entryPoints) {
  const exported = exportsOf(new URL(source.replace("src/", "").replace(".ts", ".d.ts"), TYPES));
  exported.get("Tensor")?.push(tensorMembers());
  const missing = Object.keys(await import(specifier)).filter((name) => !exported.has(name));
  if (missing.length > 0) throw new Error(`${specifier} has no declaration of ${missing.join(", ")}`);
  addSection(
    specifier,
    [...exported.keys()].sort().flatMap((name) => exported.get(name)),
  );
}

const reached = new Map(listed.map((statement) => [statement.text, statement]));
const exportCount = reached.size;
for (const statement of reached.values()) {
  for (const type of typesNamedBy(statement)) if (!reached.has(type.text)) reached.set(type.text, type);
}
addSection("Base classes and types that are not exported", [...reached.values()].slice(exportCount));
writeFileSync(process.argv[2], snapshot.join("\n"));
writeFileSync(process.argv[3], `${reference.join("\n\n")}\n`);
