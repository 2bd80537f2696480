// Makes a fresh clone ready: installs the dependencies if they are missing or stale, and builds.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
  execSync("npm ci --ignore-scripts --include=dev --no-audit --no-fund", { stdio: "inherit" });
}
await import("./build.mjs");
