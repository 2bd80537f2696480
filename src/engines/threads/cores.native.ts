// How many threads are worth starting. More threads than cores spin on each other, and are far slower than fewer.
import { builtin, environment, systemFile } from "../../core/platform.js";
import { reportedCores } from "../native/start.native.js";

/** Gives the text of a file under /proc or /sys, if there is one. */
export type ReadFile = (path: string) => string | undefined;

/** The numbers in a list such as "0-3,8". */
function parseList(list: string): number[] {
  return list.split(",").flatMap((part) => {
    const [first, last = first] = part.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, i) => first + i);
  });
}

/** The physical cores under the processors that Linux lets this process use, or `Infinity` if it does not say. */
export function allowedCores(read: ReadFile): number {
  const allowed = read("/proc/self/status")?.match(/^Cpus_allowed_list:\s*(\S+)/m)?.[1];
  if (!allowed) return Infinity;
  const counted = new Set<number>();
  let cores = 0;
  for (const cpu of parseList(allowed)) {
    if (counted.has(cpu)) continue;
    // The list may name processors that are offline, which have no such file.
    const siblings = read(`/sys/devices/system/cpu/cpu${cpu}/topology/thread_siblings_list`);
    if (!siblings) continue;
    for (const sibling of parseList(siblings)) counted.add(sibling);
    cores++;
  }
  return cores || Infinity;
}

/** A control group's path and those of its ancestors. In a container, only the root may be visible. */
const withAncestors = (path: string): string[] => path.split("/").map((_, i, names) => names.slice(0, i + 1).join("/"));

/** How many cores' worth of time the control groups allow, as `docker run --cpus` sets it. `Infinity` without a limit. */
export function cpuQuota(read: ReadFile): number {
  const limits = (read("/proc/self/cgroup") ?? "").split("\n").flatMap((line) => {
    const [, controllers, path] = line.match(/^\d+:([^:]*):(.*)/) ?? [];
    if (controllers === "") return withAncestors(path).map((group) => read(`/sys/fs/cgroup${group}/cpu.max`));
    if (!controllers?.split(",").includes("cpu")) return [];
    // The first version of control groups has a file for each of the two numbers.
    return withAncestors(path).map((group) =>
      ["quota", "period"].map((name) => read(`/sys/fs/cgroup/cpu${group}/cpu.cfs_${name}_us`)).join(" "),
    );
  });
  const shares = limits.map((limit) => {
    const [quota, period] = (limit ?? "").split(/\s+/).map(Number);
    return quota / period;
  });
  return Math.min(...shares.filter((share) => share > 0));
}

/** One thread for each physical core that this process may use, within its CPU quota. */
export function usableCores(): number {
  const os = builtin<typeof import("node:os")>("os");
  if (!os) return globalThis.navigator?.hardwareConcurrency ?? 1;
  const logical = os.availableParallelism();
  const physical = Math.min(logical, allowedCores(systemFile), reportedCores() || Infinity);
  // The ranks of an MPI job share a machine's cores, and the launcher may have bound each to some of them.
  const ranks = Number(environment("OMPI_COMM_WORLD_LOCAL_SIZE") ?? environment("MPI_LOCALNRANKS"));
  const share = ranks > 1 ? (os.cpus().length * physical) / logical / ranks : Infinity;
  return Math.max(1, Math.floor(Math.min(physical, share, cpuQuota(systemFile))));
}
