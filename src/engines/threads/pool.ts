import { misuse } from "../../core/errors.js";
import * as at from "./board.js";
import { mayStartWorkers, roomForWorkers, SPINS_A_TURN, startWorker } from "./worker.js";

/** Runs the blocks from `first` up to `end` of the current job, as thread number `thread`. */
export interface RunBlocks {
  (thread: number, first: number, end: number): void;
  /** Offers the core to another thread, such as the collector's. A thread that spins calls it now and then. */
  giveWay?(): void;
}

/** A share is claimed in at most this many portions. */
const MOST_PORTIONS = 5;
/** About a millisecond. A worker that takes longer over its last portion may be waiting for this thread's core. */
const SPINS_BEFORE_SLEEP = 100_000;

/**
 * Shares the blocks of a job between the calling thread and workers, which start with the first job that wants them.
 * Each thread begins on its own share, which keeps its data in its cache from one job to the next, and then helps
 * with the others'. So a job never waits for a worker to start or to wake.
 * @example
 * const pool = new ThreadPool("(data, job) => (thread, first, end) => data.fill(job[0], first, end)", shared);
 * pool.job[0] = 7;
 * pool.run(shared.length, pool.threads(4), (thread, first, end) => shared.fill(7, first, end));
 */
export class ThreadPool {
  /** Seven numbers that describe the next job to the workers. Set them before `run`. */
  readonly job: Float64Array;
  private readonly board: Int32Array;
  private refused = !mayStartWorkers();
  private maySleep = true;
  /** Set during a job. An interrupt ends JavaScript without running `finally`, and then it stays set. */
  private isRunning = false;
  private workers = 0;
  private mostThreads = at.MOST_THREADS;
  private jobNumber = 0;
  private failure: { error: unknown } | null = null;

  /**
   * @param runner The source of a function `(data, job) => RunBlocks`, which each worker calls once. The `RunBlocks`
   * may read `job`, and whatever the caller wrote before `run`, each time it is called.
   * @param data Cloned for each worker.
   */
  constructor(
    private readonly runner: string,
    private readonly data: unknown,
  ) {
    const buffer = this.refused ? new ArrayBuffer(at.BOARD_BYTES) : new SharedArrayBuffer(at.BOARD_BYTES);
    this.board = new Int32Array(buffer);
    this.job = new Float64Array(buffer, 4 * at.JOB, at.JOB_NUMBERS);
  }

  /** How many threads a job would run on if `wanted` were allowed. Starts nothing. */
  threads(wanted: number): number {
    return this.refused ? 1 : Math.min(wanted, this.mostThreads);
  }

  /**
   * Runs blocks 0 to `blocks - 1`, each once, on threads numbered below `threads`; the caller is thread 0 and uses
   * `runBlocks`. It joins in once it has done `meanwhile`. No thread is still at work when this returns or throws.
   */
  run(blocks: number, threads: number, runBlocks: RunBlocks, meanwhile?: () => void): void {
    if (threads === 1 || blocks === 1 || this.refused) {
      meanwhile?.();
      runBlocks(0, 0, blocks);
      return;
    }
    const { board } = this;
    if (board[at.WANTED] !== threads) this.resize(threads);
    this.isRunning = true;
    this.publish(blocks, threads);
    try {
      meanwhile?.();
    } catch (error) {
      this.failure = { error };
    }
    let done = 0;
    for (let thread = 0; thread < threads; thread++) done += this.drain(at.SHARES + thread * at.LINE, runBlocks);
    if (Atomics.sub(board, at.PENDING, done) !== done) this.join(runBlocks);
    this.isRunning = false;
    if (this.failure || board[at.FAILED]) throw this.takeFailure();
  }

  /**
   * Ends a job that was interrupted, by Ctrl-C in Node's REPL or the timeout of a `vm` script. Its workers may still be
   * at it, so call this before changing anything that they read.
   */
  recover(): void {
    if (!this.isRunning) return;
    const { board } = this;
    for (let thread = 0; thread < at.MOST_THREADS; thread++) Atomics.store(board, at.SHARES + thread * at.LINE, 0);
    for (let thread = 1; thread <= this.workers; thread++) {
      const busy = at.SHARES + thread * at.LINE + at.BUSY;
      while (Atomics.load(board, busy) !== 0) if (this.maySleep) this.sleep(busy, 1, 1);
    }
    board[at.FAILED] = 0;
    this.failure = null;
    this.isRunning = false;
  }

  private resize(threads: number): void {
    Atomics.store(this.board, at.WANTED, threads);
    Atomics.notify(this.board, at.WANTED);
    const refuse = (): void => {
      this.refused = true;
    };
    if (this.workers === 0) this.mostThreads = Math.min(this.mostThreads, 1 + roomForWorkers());
    try {
      while (this.workers < this.threads(threads) - 1) {
        const buffer = this.board.buffer as SharedArrayBuffer;
        startWorker(this.runner, { buffer, thread: ++this.workers, data: this.data }, refuse);
      }
    } catch {
      refuse();
    }
  }

  /** Plain stores do until the ticket: no worker can claim without the job's number, which only the ticket tells. */
  private publish(blocks: number, threads: number): void {
    const { board } = this;
    this.jobNumber = (this.jobNumber + at.MOST_THREADS) | 0;
    for (let thread = 0, start = 0; thread < threads; thread++) {
      const share = at.SHARES + thread * at.LINE;
      const end = Math.ceil((blocks * (thread + 1)) / threads);
      const grain = Math.ceil((end - start) / (2 ** MOST_PORTIONS - 1)) || 1;
      board[share] = this.jobNumber + 32 - Math.clz32(Math.ceil((end - start) / grain));
      board[share + at.START] = start;
      board[share + at.END] = end;
      board[share + at.GRAIN] = grain;
      start = end;
    }
    board[at.PENDING] = blocks;
    Atomics.store(board, at.TICKET, this.jobNumber + threads - 1);
    if (Atomics.load(board, at.SLEEPERS) > 0) Atomics.notify(board, at.TICKET);
  }

  /** Claims and runs portions of a share until none is left. Returns how many blocks that was. */
  private drain(share: number, runBlocks: RunBlocks): number {
    const { board } = this;
    for (let done = 0; ; ) {
      const word = Atomics.load(board, share);
      const left = word & at.LOW_BITS;
      if (left === 0) return done;
      if (Atomics.compareExchange(board, share, word, word - 1) !== word) continue;
      const grain = board[share + at.GRAIN];
      const end = board[share + at.END] - ((1 << (left - 1)) - 1) * grain;
      const first = Math.max(end - (grain << (left - 1)), board[share + at.START]);
      try {
        runBlocks(0, first, end);
      } catch (error) {
        this.failure ??= { error };
      }
      done += end - first;
    }
  }

  private join({ giveWay }: RunBlocks): void {
    const { board } = this;
    for (let spins = 1; ; spins++) {
      const pending = Atomics.load(board, at.PENDING);
      if (pending === 0) return;
      if (spins % SPINS_A_TURN === 0) giveWay?.();
      if (spins < SPINS_BEFORE_SLEEP || !this.maySleep) continue;
      Atomics.store(board, at.CALLER_SLEEPS, 1);
      this.sleep(at.PENDING, pending, Infinity);
      Atomics.store(board, at.CALLER_SLEEPS, 0);
    }
  }

  private sleep(word: number, whileItIs: number, milliseconds: number): void {
    try {
      Atomics.wait(this.board, word, whileItIs, milliseconds);
    } catch {
      this.maySleep = false; // The main thread of a page.
    }
  }

  private takeFailure(): unknown {
    const { board, failure } = this;
    this.failure = null;
    board[at.FAILED] = 0;
    if (failure) return failure.error;
    const message = String.fromCharCode(...board.subarray(at.MESSAGE, board.indexOf(0, at.MESSAGE)));
    return misuse("threads")`a worker failed: ${message}. configure({ threads: 1 }) runs without workers.`;
  }
}
