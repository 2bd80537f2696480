// Which engine runs kernels, and on how many threads.
import { checkChoice, checkInteger, checkOptions } from "../core/checks.js";
import { misuse, reasonOf } from "../core/errors.js";
import { builtin, environment } from "../core/platform.js";
import type { Engine, EngineName } from "./engine.js";
import { jsEngine } from "./js/engine.js";
import { MOST_THREADS } from "./threads/board.js";
import { startWasm } from "./wasm/engine.js";
import { X64Engine } from "./x64/engine.js";

/** Each starts its engine, or throws an error that says why it cannot. Fastest first. */
const STARTERS: Record<EngineName, () => Engine> = {
  x64: () => new X64Engine(),
  wasm: startWasm,
  js: () => jsEngine,
};
const NAMES = Object.keys(STARTERS) as EngineName[];

const started = new Map<EngineName, Engine | string>();
let choice: { engine: Engine; reason: string | null } | undefined;
let wantedThreads: number | undefined;

/** The engine, or the reason why it is unavailable. */
function start(name: EngineName): Engine | string {
  if (!started.has(name)) {
    try {
      started.set(name, STARTERS[name]());
    } catch (error) {
      started.set(name, `${name} is unavailable: ${reasonOf(error)}`);
    }
  }
  return started.get(name) as Engine | string;
}

function demand(source: string, given: unknown): NonNullable<typeof choice> {
  const name = checkChoice(source, "engine", given, NAMES);
  const engine = start(name);
  if (typeof engine === "string") throw misuse(source)`${engine}`;
  return { engine, reason: name === NAMES[0] ? null : `${source} asked for ${name}` };
}

function choose(): NonNullable<typeof choice> {
  const asked = environment("PULLBACK_ENGINE");
  if (asked) return demand("PULLBACK_ENGINE", asked);
  const reasons: string[] = [];
  for (const name of NAMES) {
    const engine = start(name);
    if (typeof engine !== "string") return { engine, reason: reasons.join("; ") || null };
    reasons.push(engine);
  }
  throw misuse("info")`${reasons.join("; ")}`;
}

function checkThreads(source: string, given: unknown): number {
  const threads = checkInteger(source, "threads", given, 1);
  if (threads > MOST_THREADS) throw misuse(source)`threads must be at most ${MOST_THREADS}, got ${threads}`;
  return threads;
}

function defaultThreads(): number {
  const asked = environment("PULLBACK_THREADS");
  if (asked) return checkThreads("PULLBACK_THREADS", /^\s*\d+\s*$/.test(asked) ? Number(asked) : asked);
  const os = builtin<typeof import("node:os")>("os");
  if (!os) return Math.min(globalThis.navigator?.hardwareConcurrency ?? 1, MOST_THREADS);
  // The ranks of an MPI job share a machine's cores, and the launcher may have bound each to some of them.
  const ranks = Number(environment("OMPI_COMM_WORLD_LOCAL_SIZE") ?? environment("MPI_LOCALNRANKS"));
  const share = ranks > 1 ? Math.max(1, Math.floor(os.cpus().length / ranks)) : Infinity;
  return Math.min(os.availableParallelism(), share, MOST_THREADS);
}

/** The engine in use. The first call starts it. */
export function currentEngine(): Engine {
  choice ??= choose();
  return choice.engine;
}

/** How many threads a parallel launch uses. */
export function currentThreads(): number {
  wantedThreads ??= defaultThreads();
  return currentEngine().threads(wantedThreads);
}

/** What `info` reports. */
export interface Info {
  engine: EngineName;
  threads: number;
  /** The width of the vectors that kernels use; 0 on the js engine. */
  vectorBits: number;
  /** Why a faster engine was passed over; `null` if none was. */
  reason: string | null;
}

/** Says what runs the kernels on this machine. */
export function info(): Info {
  const { name, target } = currentEngine();
  return {
    engine: name,
    threads: currentThreads(),
    vectorBits: 8 * target.vectorBytes,
    reason: choice?.reason ?? null,
  };
}

/**
 * Chooses the engine and the number of threads, at any time. Throws, changing nothing, if the engine is unavailable.
 * @example pb.configure({ engine: "wasm", threads: 1 });
 */
export function configure(options: { engine?: EngineName; threads?: number }): void {
  const { engine, threads } = checkOptions("configure", options, ["engine", "threads"]);
  const checkedThreads = threads === undefined ? wantedThreads : checkThreads("configure", threads);
  if (engine !== undefined) choice = demand("configure", engine);
  wantedThreads = checkedThreads;
}
