// Which engine runs kernels, and on how many threads.
import { checkChoice, checkInteger, checkOptions } from "../core/checks.js";
import { misuse, reasonOf } from "../core/errors.js";
import { builtin, environment } from "../core/platform.js";
import type { Engine, EngineName } from "./engine.js";
import { jsEngine } from "./js/engine.js";
import { startNative } from "./native/start.native.js";
import { MOST_THREADS } from "./threads/board.js";
import { usableCores } from "./threads/cores.native.js";
import { startWasm } from "./wasm/engine.js";

/** Each starts its engine, or throws an error that says why it cannot. */
const STARTERS: Record<EngineName, (askedFor: boolean) => Engine> = {
  x64: (askedFor) => startNative("x64", askedFor),
  arm64: (askedFor) => startNative("arm64", askedFor),
  wasm: startWasm,
  js: () => jsEngine,
};

const started = new Map<EngineName, Engine>();
let choice: { engine: Engine; reason: string | null } | undefined;
let wantedThreads: number | undefined;

/** The engines that could suit this processor, fastest first. */
const candidates = (): EngineName[] => [
  builtin<NodeJS.Process>("process")?.arch === "arm64" ? "arm64" : "x64",
  "wasm",
  "js",
];

/** The engine, or the reason why it is unavailable. */
function start(name: EngineName, askedFor: boolean): Engine | string {
  try {
    const engine = started.get(name) ?? STARTERS[name](askedFor);
    started.set(name, engine);
    return engine;
  } catch (error) {
    return `${name} is unavailable: ${reasonOf(error)}`;
  }
}

function demand(source: string, given: unknown): NonNullable<typeof choice> {
  const name = checkChoice(source, "engine", given, Object.keys(STARTERS) as EngineName[]);
  const engine = start(name, true);
  if (typeof engine === "string") throw misuse(source)`${engine}`;
  return { engine, reason: name === candidates()[0] ? null : `${source} asked for ${name}` };
}

function choose(): NonNullable<typeof choice> {
  const asked = environment("PULLBACK_ENGINE");
  if (asked) return demand("PULLBACK_ENGINE", asked);
  const reasons: string[] = [];
  for (const name of candidates()) {
    const engine = start(name, false);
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
  return Math.min(usableCores(), MOST_THREADS);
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
