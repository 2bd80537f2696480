import { checkInteger, checkOptions } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import { builtin } from "../../core/platform.js";

/** The options of `progress`. */
export interface ProgressOptions {
  /** Shown before the bar. */
  label?: string;
  /** How many items there will be, if the iterable has no `length` or `size`. */
  total?: number;
  /** Gives text to show after the bar, such as the latest loss. It is called only when the bar is drawn. */
  note?: () => string;
}

const BAR_WIDTH = 24;
/** A terminal redraws one line; a log gets a new line each time, and so far fewer. */
const [TERMINAL_MILLISECONDS, LOG_MILLISECONDS] = [100, 10_000];

function describe(done: number, total: number | undefined, seconds: number): string {
  const elapsed = `${seconds.toFixed(1)} s`;
  if (!total) return `${done} in ${elapsed}`;
  const bar = "█".repeat(Math.round(BAR_WIDTH * Math.min(done / total, 1))).padEnd(BAR_WIDTH, "░");
  return `${bar} ${done}/${total} ${elapsed}${done > 0 && done < total ? `, ${Math.ceil((seconds * (total - done)) / done)} s left` : ""}`;
}

function* reporting<T>(items: Iterable<T>, { label, total, note }: ProgressOptions): Generator<T> {
  const stream = builtin<NodeJS.Process>("process")?.stderr;
  const start = performance.now();
  let [done, drawn] = [0, start];
  const draw = (ending: string): void => {
    drawn = performance.now();
    const line = [label, describe(done, total, (drawn - start) / 1000), note?.()].filter(Boolean).join("  ");
    if (stream?.isTTY) stream.write(`\r${line.slice(0, (stream.columns || 80) - 1)}\x1b[K${ending}`);
    else if (stream) stream.write(`${line}\n`);
    else console.info(line);
  };
  try {
    for (const item of items) {
      yield item;
      done++;
      if (performance.now() - drawn >= (stream?.isTTY ? TERMINAL_MILLISECONDS : LOG_MILLISECONDS)) draw("");
    }
  } finally {
    draw("\n");
  }
}

/**
 * The same items, with a bar on the standard error stream that shows how many have been taken.
 * @example for (const [x, y] of progress(batches([images, labels], { size: 128 }), { label: "epoch 1" })) step(x, y);
 */
export function progress<T>(items: Iterable<T>, options?: ProgressOptions): Iterable<T> {
  if (typeof items?.[Symbol.iterator] !== "function") {
    throw misuse("progress")`expected something iterable, got ${quote(items)}`;
  }
  const { length, shape, size } = items as { length?: number; shape?: number[]; size?: number };
  const { total = length ?? shape?.[0] ?? size, ...others } = checkOptions("progress", options, [
    "label",
    "total",
    "note",
  ]);
  if (total !== undefined) checkInteger("progress", "total", total, 0);
  return { [Symbol.iterator]: () => reporting(items, { total, ...others }) };
}
