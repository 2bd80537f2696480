// Trades memory for time. The graph is recorded as usual, but its nodes let go of their values, and get them back
// from the nodes of a second run when a backward pass arrives.
import { context, withContext } from "../context.js";
import { callSynchronously, checkFunction } from "../core/checks.js";
import { misuse } from "../core/errors.js";
import type { TapeNode } from "../dispatch/tape.js";
import type { Tensor } from "../dispatch/tensor.js";
import { keySource } from "../primitives/random.js";

/** Runs `work` with its random keys intercepted, and returns the nodes that it records. */
function watching(work: () => void, intercept: NonNullable<typeof keySource.intercept>): TapeNode[] {
  const outerSource = keySource.intercept;
  const nodes: TapeNode[] = [];
  keySource.intercept = intercept;
  try {
    withContext({ observer: { ...context.observer, node: (node) => nodes.push(node) } }, work);
  } finally {
    keySource.intercept = outerSource;
  }
  return nodes;
}

/** Makes the nodes of a first run forget their values, until one of them is needed. */
function forget(nodes: readonly TapeNode[], run: () => void, keys: readonly Tensor[]): void {
  const { mutedUpTo } = context;
  const restore = (): void => {
    let next = 0;
    context.tracer?.forgetCommonWork();
    const again = withContext({ mutedUpTo }, () => watching(run, (fresh) => keys[next++] ?? fresh()));
    if (again.length !== nodes.length || again.some((node, i) => node.primitive.name !== nodes[i].primitive.name)) {
      throw misuse("checkpoint")`the function did something else when it was run again for the backward pass`;
    }
    for (const [i, node] of nodes.entries()) {
      if (node.absence !== restore) continue;
      if (again[i].versions !== node.versions) {
        throw misuse("checkpoint")`a value that the function used has been changed in place since`;
      }
      [node.kept, node.absence] = [again[i].kept, null];
    }
  };
  for (const node of nodes) node.letGo(restore);
}

/**
 * A function that does what `f` does but saves none of its intermediate values. The backward pass runs `f` again,
 * with the same random draws.
 */
export function checkpoint<Args extends unknown[] = Tensor[], Result = Tensor>(
  f: (...args: Args) => Result,
): (...args: Args) => Result {
  checkFunction("checkpoint", f);
  return (...args) => {
    const keys: Tensor[] = [];
    const outer: typeof keySource.intercept = keySource.intercept;
    const results: Result[] = [];
    const first = (): unknown => results.push(callSynchronously("checkpoint", () => f(...args)));
    const nodes = watching(first, (fresh) => keys[keys.push(outer?.(fresh) ?? fresh()) - 1]);
    forget(nodes, () => f(...args), keys);
    return results.pop() as Result;
  };
}
