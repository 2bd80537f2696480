// The protocol between the benchmark and a contestant's process: a JSON request a line, and a JSON answer to each.
import { createInterface } from "node:readline";
import { medianTime } from "./timing.js";

/** Answers requests. `prepare` gives the function that does one run of a workload, or nothing if it has none. */
export async function serve(version, prepare) {
  console.log(JSON.stringify({ version }));
  let [latest, run] = [null, null];
  for await (const line of createInterface({ input: process.stdin })) {
    const { workload, options, seconds } = JSON.parse(line);
    const key = JSON.stringify([workload, options]);
    if (key !== latest) [latest, run] = [key, await prepare(workload, options)];
    const milliseconds = run ? await medianTime(run, seconds) : null;
    console.log(JSON.stringify({ milliseconds, megabytes: process.resourceUsage().maxRSS / 1024, ...run?.costs?.() }));
  }
  process.exit();
}
