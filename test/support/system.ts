// What tests need from the machine: processes, folders, Chromium and MPI.
import { spawn } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, describe } from "vitest";

/** The project's folder, in which "pullback" resolves to the build. */
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const onPath = (name: string) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

export const CHROMIUM = process.env.PULLBACK_CHROMIUM ?? onPath("chromium");
export const MPIRUN = process.env.PULLBACK_MPIRUN ?? onPath("mpirun");
export const OBJDUMP = process.platform === "linux" && process.arch === "x64" ? onPath("objdump") : undefined;
export const ARM_OBJDUMP = onPath("aarch64-linux-gnu-objdump");
/** Older releases have no model of the Neoverse V2. */
export const LLVM_MCA = onPath("llvm-mca-22");
/** Only on request, since its suite is slow. */
export const FIREFOX = process.env.PULLBACK_FIREFOX;
/** The Vulkan driver on which Node's WebGPU runs: Chromium's software one, unless another is named. */
export const GPU_DRIVER =
  process.env.VK_ICD_FILENAMES ?? ["/usr/lib/chromium/vk_swiftshader_icd.json"].find(existsSync);

/** A suite that needs a tool. Without it the suite is skipped with a note, or fails where no skipping is allowed. */
export function describeWith(tool: string, path: string | undefined, name: string, body: () => void): void {
  if (!path && process.env.PULLBACK_SKIP_NOTHING) throw new Error(`"${name}" needs ${tool}`);
  if (!path) process.stderr.write(`Skipping "${name}": ${tool} was not found.\n`);
  describe.skipIf(!path)(name, body);
}

/** A new folder that is removed after the file's tests. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "pullback-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

type Options = { cwd?: string; env?: Record<string, string | undefined>; shell?: boolean };

/** Runs a command to its end. One that hangs is killed, and has no exit code. */
export function run(command: string, args: string[], { cwd = ROOT, env, shell }: Options = {}) {
  return new Promise<{ code: number | null; stdout: string; output: string }>((resolve, reject) => {
    const child = spawn(command, args, {
      cwd,
      env: { ...process.env, ...env },
      shell,
      timeout: 280_000,
      killSignal: "SIGKILL",
    });
    const texts = { stdout: "", output: "" };
    child.stdout.on("data", (text) => (texts.stdout += text));
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (texts.output += text));
    child.on("error", reject).on("close", (code) => resolve({ code, ...texts }));
  });
}

/** Like `run`, but gives the standard output, and throws unless the command succeeds. */
export async function succeed(command: string, args: string[], options?: Options): Promise<string> {
  const { code, stdout, output } = await run(command, args, options);
  if (code !== 0) throw new Error(`${command} ended with ${code}:\n${output.slice(-3000)}`);
  return stdout.trim();
}

/** Node's arguments for a program that has `pb`, `nn`, `optim`, `io` and `assert`. */
export function programOf(source: string): string[] {
  const imports = ["nn", "optim", "io"].map((name) => `import * as ${name} from "pullback/${name}";`);
  return [
    "--input-type=module",
    "-e",
    `import assert from "node:assert/strict"; import * as pb from "pullback"; ${imports.join(" ")}\n${source}`,
  ];
}

/** Runs such a program in a process of its own, and gives what it prints. */
export const inProcess = (source: string, options?: Options & { flags?: string[] }) =>
  succeed(process.execPath, [...(options?.flags ?? []), ...programOf(source)], options);
