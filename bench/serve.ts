// The protocol between the benchmark and a contestant's process: a JSON request a line, and a JSON answer to each.
import { createInterface } from "node:readline";
import { medianTime } from "./timing.js";

/** What a step costs the host of a GPU: the dispatches that it queues, and the milliseconds until it has queued them. */
export interface Costs {
  readonly dispatches: number;
  readonly host: number;
}

/** Does one run of a workload. `costs` tells of the runs since it was last called. */
export type Run = (() => unknown) & { costs?(): Costs };

/** A contestant's figures for one request. The time is `null` if it lacks the workload. */
export interface Answer extends Partial<Costs> {
  readonly milliseconds: number | null;
  readonly megabytes: number;
}

/** Answers requests. `prepare` gives the function that does one run of a workload, or nothing if it has none. */
export async function serve<Options>(
  version: string,
  prepare: (workload: string, options: Options) => Promise<Run | null>,
): Promise<void> {
  console.log(JSON.stringify({ version }));
  let latest: string | null = null;
  let run: Run | null = null;
  for await (const line of createInterface({ input: process.stdin })) {
    const { workload, options, seconds } = JSON.parse(line);
    const key = JSON.stringify([workload, options]);
    if (key !== latest) [latest, run] = [key, await prepare(workload, options)];
    const milliseconds = run ? await medianTime(run, seconds) : null;
    console.log(JSON.stringify({ milliseconds, megabytes: process.resourceUsage().maxRSS / 1024, ...run?.costs?.() }));
  }
  process.exit();
}
