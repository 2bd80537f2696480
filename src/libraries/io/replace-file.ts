// Replacing a file so that its path always holds a whole one: the old or the new.
import { builtin } from "../../core/platform.js";
import { CHUNK_BYTES } from "./locations.js";
import type { FileSystem } from "./paths.js";

/** The name of a draft tells the machine and the process that write it. */
const DRAFT = /^\.pullback-(?:(\w*)-(\d+)-)?[\da-f-]{36}\.tmp$/;
const DAY_MILLISECONDS = 86_400_000;
/** A folder with more entries is searched for drafts only once, so that filling it does not take quadratic time. */
const MANY_ENTRIES = 1000;
const crowdedFolders = /* @__PURE__ */ new Set<string>();

function machineName(): string {
  try {
    return (builtin<typeof import("node:os")>("os")?.hostname() ?? "").replace(/\W/g, "_").slice(0, 64);
  } catch {
    return ""; // Deno without the permission.
  }
}

function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0); // Signal 0 only asks.
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

/** Removes what interrupted saves left. A draft from another machine may still be in use, unless it is a day old. */
async function removeAbandonedDrafts(files: FileSystem, folder: string): Promise<void> {
  if (crowdedFolders.has(folder)) return;
  const names = await files.readdir(folder || ".");
  if (names.length > MANY_ENTRIES) crowdedFolders.add(folder);
  for (const [name, machine, pid] of names.map((name) => DRAFT.exec(name)).filter((match) => match !== null)) {
    const age = Date.now() - (await files.stat(folder + name)).mtimeMs;
    // In a container, each run may have the same process id.
    const isOrphan = (id: number): boolean => (id === process.pid ? age > 1000 * (process.uptime() + 1) : hasEnded(id));
    if (age > DAY_MILLISECONDS || (machine && machine === machineName() && isOrphan(Number(pid)))) {
      await files.rm(folder + name, { force: true });
    }
  }
}

/** Writes a draft beside the file, and then renames it. */
export async function replaceFile(files: FileSystem, given: string, pieces: readonly Uint8Array[]): Promise<void> {
  const path = await files.realpath(given).catch(() => given);
  const old = await files.stat(path).catch(() => null);
  if (old && !old.isFile()) throw new Error("it is not a regular file");
  const folder = path.replace(/[^/\\]*$/, "");
  await removeAbandonedDrafts(files, folder).catch(() => {}); // A folder that cannot be tidied may still be written.
  const draft = `${folder}.pullback-${machineName()}-${process.pid}-${crypto.randomUUID()}.tmp`;
  const file = await files.open(draft, "wx", old?.mode);
  try {
    try {
      for (const piece of pieces) {
        for (let done = 0; done < piece.length; ) {
          done += (await file.write(piece.subarray(done, done + CHUNK_BYTES))).bytesWritten;
        }
      }
      await file.sync();
    } finally {
      await file.close();
    }
    await files.rename(draft, path);
  } catch (error) {
    await files.rm(draft, { force: true });
    throw error;
  }
}
