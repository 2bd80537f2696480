/** The median time of a run in milliseconds, over about `seconds` and at least three runs. */
export async function medianTime(run: () => unknown, seconds: number): Promise<number> {
  const times: number[] = [];
  for (const end = performance.now() + 1000 * seconds; times.length < 3 || performance.now() < end; ) {
    const start = performance.now();
    const pending = run();
    if (pending instanceof Promise) await pending;
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}
