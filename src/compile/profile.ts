// What `explain` and `profile` show.
import { show } from "../core/errors.js";
import { nameOf } from "../dispatch/primitive.js";
import type { Workspace } from "../graph/control/call.js";
import type { Executable } from "../graph/executable.js";

/** A line for each kernel, with the ops that were fused into it. */
export function listingOf({ graph, arenaBytes }: Executable): string {
  const lines = graph.calls.map((call) => {
    const [inputs, outputs] = [call.inputs, call.outputs].map(
      (views) => views.map((view) => show(view)).join(", ") || "nothing",
    );
    return `${nameOf(call)}: ${inputs} → ${outputs}${call.isInPlace ? " in place" : ""}`;
  });
  return [...lines, `${lines.length} kernels, and an arena of ${arenaBytes} bytes`].join("\n");
}

/** Where the time of one call of a compiled function went. On a GPU it is the time taken to queue the work. */
export interface Profile<Result> {
  /** What the call returned. */
  readonly result: Result;
  /** The slowest first. Kernels with the same ops and output shape are added together. */
  readonly kernels: readonly { readonly name: string; readonly calls: number; readonly milliseconds: number }[];
  /** The same as a table. */
  toString(): string;
}

/** Times the kernels of a run. */
export function profileRun<Result>(workspace: Workspace, run: () => Result): Profile<Result> {
  const rows = new Map<string, { calls: Set<unknown>; milliseconds: number }>();
  let last = performance.now();
  workspace.stopwatch = (call) => {
    const milliseconds = performance.now() - last;
    if (call) {
      const name = `${nameOf(call)} → ${show(call.outputs[0])}`;
      const row = rows.get(name) ?? { calls: new Set(), milliseconds: 0 };
      rows.set(name, { calls: row.calls.add(call), milliseconds: row.milliseconds + milliseconds });
    }
    last = performance.now();
  };
  let result: Result;
  try {
    result = run();
  } finally {
    workspace.stopwatch = undefined;
  }
  const kernels = [...rows]
    .map(([name, { calls, milliseconds }]) => ({ name, calls: calls.size, milliseconds }))
    .sort((a, b) => b.milliseconds - a.milliseconds);
  const total = kernels.reduce((sum, { milliseconds }) => sum + milliseconds, 0);
  const line = (time: string, share: string, calls: string, name: string): string =>
    `${time.padStart(9)} ${share.padStart(6)} ${calls.padStart(6)}  ${name}`;
  const lines = kernels.map(({ name, calls, milliseconds }) =>
    line(milliseconds.toFixed(3), `${((100 * milliseconds) / total).toFixed(1)}%`, `${calls}`, name),
  );
  return {
    result,
    kernels,
    toString: () =>
      [line("ms", "share", "calls", "kernel"), ...lines, line(total.toFixed(3), "", "", "in all")].join("\n"),
  };
}
