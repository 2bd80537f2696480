// What a worker runs, and how one is started. The program is text, because a bundler would break a function's own
// source and leave a separate file behind.
import { builtin, systemFile } from "../../core/platform.js";
import * as at from "./board.js";

/** Longer than the JavaScript between two launches of a training step, so that workers stay awake through one. */
const SPIN_MILLISECONDS = 1;
/** A few microseconds: how often a spinning thread looks at the clock and gives way. */
export const SPINS_A_TURN = 1024;

/** V8 would reserve 512 MB of addresses for a worker's few functions. */
const CODE_MEGABYTES = 16;
/** The addresses that each worker then takes, and that the process takes along with its first. */
const ADDRESS_BYTES = { each: 2 ** 27, first: 3 * 2 ** 27 };

/** All that a worker is told. */
export interface WorkerData {
  readonly buffer: SharedArrayBuffer;
  /** From 1; the caller is thread 0. */
  readonly thread: number;
  readonly data: unknown;
}

/** `drain` is the worker's side of `ThreadPool.drain`. */
const program = (runner: string): string => `
function serve({ buffer, thread, data }) {
  const board = new Int32Array(buffer);
  const busy = ${at.SHARES + at.BUSY} + thread * ${at.LINE};
  const runBlocks = (${runner})(data, new Float64Array(buffer, ${4 * at.JOB}, ${at.JOB_NUMBERS}));

  function nextTicket(last) {
    for (let spins = 1, deadline = 0; ; spins++) {
      const ticket = Atomics.load(board, ${at.TICKET});
      if (ticket !== last) return ticket;
      if (spins % ${SPINS_A_TURN} !== 0) continue;
      runBlocks.giveWay?.();
      deadline ||= performance.now() + ${SPIN_MILLISECONDS};
      if (performance.now() < deadline) continue;
      Atomics.add(board, ${at.SLEEPERS}, 1);
      Atomics.wait(board, ${at.TICKET}, last);
      Atomics.sub(board, ${at.SLEEPERS}, 1);
    }
  }

  function fail(error) {
    if (Atomics.exchange(board, ${at.FAILED}, 1) !== 0) return;
    const message = String(error).slice(0, ${at.LONGEST_MESSAGE});
    for (let i = 0; i <= message.length; i++) board[${at.MESSAGE} + i] = message.charCodeAt(i);
  }

  function drain(share, job) {
    for (let done = 0; ; ) {
      const word = Atomics.load(board, share);
      const left = word & ${at.LOW_BITS};
      if (left === 0 || word - left !== job) return done;
      if (Atomics.compareExchange(board, share, word, word - 1) !== word) continue;
      const grain = board[share + ${at.GRAIN}];
      const end = board[share + ${at.END}] - ((1 << (left - 1)) - 1) * grain;
      const first = Math.max(end - (grain << (left - 1)), board[share + ${at.START}]);
      try {
        runBlocks(thread, first, end);
      } catch (error) {
        fail(error);
      }
      done += end - first;
    }
  }

  function takePart(ticket) {
    const threads = (ticket & ${at.LOW_BITS}) + 1;
    for (let i = 0; i < threads && thread < threads; i++) {
      const done = drain(${at.SHARES} + ((thread + i) % threads) * ${at.LINE}, ticket & ~${at.LOW_BITS});
      if (done === 0 || Atomics.sub(board, ${at.PENDING}, done) !== done) continue;
      if (Atomics.load(board, ${at.CALLER_SLEEPS})) Atomics.notify(board, ${at.PENDING});
      return;
    }
  }

  for (let ticket = 0; ; ) {
    const wanted = Atomics.load(board, ${at.WANTED});
    if (thread >= wanted) {
      Atomics.wait(board, ${at.WANTED}, wanted);
      continue;
    }
    ticket = nextTicket(ticket);
    Atomics.store(board, busy, 1);
    takePart(ticket);
    Atomics.store(board, busy, 0);
  }
}`;

const workerThreads = (): typeof import("node:worker_threads") | undefined => builtin("worker_threads");

/** Whether workers that share memory may be started, as far as can be told without trying. */
export function mayStartWorkers(): boolean {
  if (typeof SharedArrayBuffer !== "function") return false;
  if (workerThreads()) return builtin<NodeJS.Process>("process")?.permission?.has("worker") !== false;
  return typeof Worker === "function" && globalThis.crossOriginIsolated === true;
}

/**
 * How many more workers fit under `ulimit -v`, with as much again left for tensors. V8 ends the process if it cannot
 * reserve a worker's addresses.
 */
export function roomForWorkers(): number {
  const cap = systemFile("/proc/self/limits")?.match(/^Max address space +(\d+)/m)?.[1];
  if (!cap) return Infinity;
  const used = 1024 * Number(systemFile("/proc/self/status")?.match(/^VmSize:\s*(\d+)/m)?.[1] ?? 0);
  return Math.max(0, Math.floor((Number(cap) - used - ADDRESS_BYTES.first) / 2 / ADDRESS_BYTES.each));
}

/** Starts a worker that keeps no process alive. A refusal is either thrown or reported later through `onError`. */
export function startWorker(runner: string, workerData: WorkerData, onError: () => void): void {
  const threads = workerThreads();
  if (threads) {
    const source = `${program(runner)} serve(process.getBuiltinModule("worker_threads").workerData);`;
    // The flags and preloaded modules of the user's program are not meant for these workers.
    const options = { eval: true, workerData, execArgv: [], env: {} };
    const worker = new threads.Worker(source, { ...options, resourceLimits: { codeRangeSizeMb: CODE_MEGABYTES } });
    worker.on("error", onError).unref();
    return;
  }
  const source = `${program(runner)} onmessage = (event) => serve(event.data);`;
  const worker = new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  worker.onerror = (event) => {
    event.preventDefault();
    onError();
  };
  worker.postMessage(workerData);
}
