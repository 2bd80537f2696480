import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import type { Answer } from "./serve.js";

// Ours is bundled first, since a TypeScript loader in its process would count toward its memory.
const OURS = fileURLToPath(new URL("ours.bundle.js", import.meta.url));
buildSync({
  entryPoints: [fileURLToPath(new URL("ours.ts", import.meta.url))],
  outfile: OURS,
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  tsconfigRaw: {},
});

/** jax-js needs these, which Node 20 has only behind a flag. */
const ITERATOR_HELPERS = "Iterator" in globalThis ? [] : ["--harmony-iterator-helpers"];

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

/** One of the programs that can be timed. */
export type ContestantName = keyof typeof COMMANDS;

/** Such a program, running. */
export interface Contestant {
  readonly version: string;
  measure(workload: string, options: object, seconds: number): Promise<Answer>;
  stop(): void;
}

/** Starts a contestant in a process of its own. Gives `null` if it is not installed. */
export async function startContestant(name: ContestantName): Promise<Contestant | null> {
  const [command, ...args] = COMMANDS[name];
  const env = name === "wasm" ? { ...process.env, PULLBACK_ENGINE: "wasm" } : process.env;
  const child = spawn(command, args, { cwd: fileURLToPath(new URL(".", import.meta.url)), env });
  let stderr = "";
  child.on("error", () => {});
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async <Message>(): Promise<Message | null> => {
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if (line.value.startsWith("{")) return JSON.parse(line.value);
    }
    return null;
  };
  const greeting = await next<{ version: string }>();
  if (!greeting && args[0] === OURS) throw new Error(`Pullback did not start:\n${stderr}`);
  return (
    greeting && {
      version: greeting.version,
      async measure(workload, options, seconds) {
        child.stdin.write(`${JSON.stringify({ workload, options, seconds })}\n`);
        const answer = await next<Answer>();
        if (!answer) throw new Error(`${name} failed on ${workload}:\n${stderr}`);
        return answer;
      },
      stop: () => child.kill(),
    }
  );
}
