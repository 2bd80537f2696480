// The protocol between the benchmark and a contestant's process: a JSON request a line, and a JSON answer to each.
import { createInterface } from "node:readline";

/** The median time of a run in milliseconds, over about `seconds` and at least three runs. */
export async function medianTime(run, seconds) {
  const times = [];
  for (const end = performance.now() + 1000 * seconds; times.length < 3 || performance.now() < end; ) {
    const start = performance.now();
    const pending = run();
    if (pending instanceof Promise) await pending;
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

/** Answers requests. `prepare` gives the function that does one run of a workload, or nothing if it has none. */
export async function serve(version, prepare) {
  console.log(JSON.stringify({ version }));
  let [latest, run] = [null, null];
  for await (const line of createInterface({ input: process.stdin })) {
    const { workload, options, seconds } = JSON.parse(line);
    const key = JSON.stringify([workload, options]);
    if (key !== latest) [latest, run] = [key, await prepare(workload, options)];
    const milliseconds = run ? await medianTime(run, seconds) : null;
    console.log(JSON.stringify({ milliseconds, megabytes: process.resourceUsage().maxRSS / 1024 }));
  }
  process.exit();
}
