/** Answers requests. `prepare` gives the function that does one run of a workload, or nothing if it has none. */
export function serve<Options>(
  version: string,
  prepare: (workload: string, options: Options) => Promise<(() => unknown) | null>,
): Promise<void>;
