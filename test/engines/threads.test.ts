import { describe, expect, test } from "vitest";
import { TensorError } from "../../src/core/errors.js";
import { type RunBlocks, ThreadPool } from "../../src/engines/threads/pool.js";

const shared = (length: number) => new Int32Array(new SharedArrayBuffer(4 * length));

/** Each block adds the job's first number to its own sum, and notes the thread that ran it. */
function countingPool(capacity: number) {
  const [sums, owners] = [shared(capacity), shared(capacity)];
  const runner = `({ sums, owners }, job) => (thread, first, end) => {
    for (let block = first; block < end; block++) {
      Atomics.add(sums, block, job[0]);
      Atomics.store(owners, block, thread);
    }
    Atomics.notify(owners, first);
    if (job[1]) throw new RangeError("out of luck");
  }`;
  const pool = new ThreadPool(runner, { sums, owners });
  const count: RunBlocks = (thread, first, end) => {
    for (let block = first; block < end; block++) {
      Atomics.add(sums, block, pool.job[0]);
      owners[block] = thread;
    }
  };
  /** Runs one block a thread, holding the caller in the first until workers have taken the others. */
  const runOnAll = (threads: number, then = () => {}) => {
    owners.fill(0);
    pool.run(threads, threads, (...range) => {
      count(...range);
      for (let block = 1; block < threads; block++) Atomics.wait(owners, block, 0, 10_000);
      then();
    });
  };
  return { pool, sums, owners, count, runOnAll };
}

describe("the thread pool", () => {
  test("runs each block once in many short jobs, on no more threads than are wanted", () => {
    const { pool, sums, owners, count, runOnAll } = countingPool(300);
    runOnAll(4);
    for (let job = 1; job <= 30_000; job++) {
      const [blocks, threads] = [1 + ((job * 37) % 300), 1 + ((job >> 7) % 4)];
      sums.fill(0);
      pool.job[0] = job;
      pool.run(blocks, threads, count);
      const wrong = sums.findIndex((sum, i) => (i < blocks ? sum !== job || owners[i] >= threads : sum !== 0));
      if (wrong >= 0) expect.fail(`block ${wrong} of ${blocks} in job ${job}, on ${threads} threads`);
    }
  });

  test("covers the largest job exactly", () => {
    const total = new BigInt64Array(new SharedArrayBuffer(8));
    const pool = new ThreadPool("(total) => (_, first, end) => Atomics.add(total, 0, BigInt(end - first))", total);
    pool.run(2 ** 31 - 1, 2, (_, first, end) => Atomics.add(total, 0, BigInt(end - first)));
    expect(total[0]).toBe(2n ** 31n - 1n);
  });

  test("wakes a worker that has gone to sleep", async () => {
    const { owners, runOnAll } = countingPool(2);
    runOnAll(2);
    await new Promise((resolve) => setTimeout(resolve, 50));
    runOnAll(2);
    expect(owners[1]).toBe(1);
  });

  test("reports a worker's failure, and then carries on", () => {
    const { pool, owners, runOnAll } = countingPool(2);
    pool.job[1] = 1;
    expect(() => runOnAll(2)).toThrow(TensorError);
    expect(() => runOnAll(2)).toThrow("a worker failed: RangeError: out of luck");
    pool.job[1] = 0;
    runOnAll(2);
    expect(owners[1]).toBe(1);
  });

  test("passes on the caller's own failure once every block is done", () => {
    const { pool, sums, runOnAll } = countingPool(2);
    pool.job[0] = 1;
    expect(() => runOnAll(2, () => JSON.parse("{"))).toThrow(SyntaxError);
    expect([...sums]).toEqual([1, 1]);
  });

  test("falls back to one thread when workers cannot set themselves up", async () => {
    const pool = new ThreadPool("() => { throw new Error('no runner'); }", null);
    let done = 0;
    pool.run(100, 2, (_, first, end) => (done += end - first));
    expect(done).toBe(100);
    await expect.poll(() => pool.threads(2), { timeout: 20_000 }).toBe(1);
  });
});
