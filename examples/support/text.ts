import { readdirSync, readFileSync } from "node:fs";

/** The contents of a file, or without one the project's own manual. */
export function readText(path?: string): string {
  if (path) return readFileSync(path, "utf8");
  const docs = new URL("../../docs/", import.meta.url);
  const pages = readdirSync(docs).filter((name) => name.endsWith(".md"));
  return ["../README.md", ...pages.sort()].map((name) => readFileSync(new URL(name, docs), "utf8")).join("\n");
}
