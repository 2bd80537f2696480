import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

// Ours is bundled first, since a TypeScript loader in its process would count toward its memory.
const OURS = fileURLToPath(new URL("ours.bundle.js", import.meta.url));
buildSync({
  entryPoints: [fileURLToPath(new URL("ours.js", import.meta.url))],
  outfile: OURS,
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  tsconfigRaw: {},
});

/** jax-js needs these, which Node 20 has only behind a flag. */
const ITERATOR_HELPERS = globalThis.Iterator ? [] : ["--harmony-iterator-helpers"];

const COMMANDS = {
  native: [process.execPath, OURS],
  wasm: [process.execPath, OURS],
  webgpu: [process.execPath, OURS, "webgpu"],
  python: [process.env.PULLBACK_PYTHON ?? "python3", "peers/python.py"],
  llamaCpp: [process.execPath, "--import", "tsx", "peers/llama-cpp.ts"],
  onnxruntime: [process.execPath, "--import=tsx", "peers/onnxruntime.js"],
  jax: [process.execPath, "--import=tsx", "peers/jax.js"],
  jaxWebGpu: [process.execPath, ...ITERATOR_HELPERS, "--import=tsx", "peers/jax.js", "webgpu"],
  tfjs: [process.execPath, "--import=tsx", "peers/tfjs.js"],
};

/** Starts a contestant in a process of its own. Gives `null` if it is not installed. */
export async function startContestant(name) {
  const [command, ...args] = COMMANDS[name];
  const env = name === "wasm" ? { ...process.env, PULLBACK_ENGINE: "wasm" } : process.env;
  const child = spawn(command, args, { cwd: fileURLToPath(new URL(".", import.meta.url)), env });
  let stderr = "";
  child.on("error", () => {});
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => {
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if (line.value.startsWith("{")) return JSON.parse(line.value);
    }
    return null;
  };
  const greeting = await next();
  if (!greeting && args[0] === OURS) throw new Error(`Pullback did not start:\n${stderr}`);
  return (
    greeting && {
      version: greeting.version,
      async measure(workload, options, seconds) {
        child.stdin.write(`${JSON.stringify({ workload, options, seconds })}\n`);
        const answer = await next();
        if (!answer) throw new Error(`${name} failed on ${workload}:\n${stderr}`);
        return answer;
      },
      stop: () => child.kill(),
    }
  );
}
