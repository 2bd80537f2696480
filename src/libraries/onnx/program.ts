// What is worked out once from a file, and shared by all copies of its model.
import { BoundedCache } from "../../core/cache.js";
import { misuse, quote, TensorError } from "../../core/errors.js";
import type { StoredTensor } from "./format/tensors.js";
import { type Graph, graphsIn, type ModelFile, namesDefinedIn } from "./graph.js";
import { inlined } from "./inline.js";
import { OPERATORS } from "./operators/table.js";
import { ordered, type Schedule, scheduleFor } from "./order.js";
import { withPatternsJoined } from "./patterns.js";
import { rolesIn } from "./roles.js";

/** Before it, operators broadcast by other rules. */
const OLDEST_OPSET = 7;
const [MOST_SCHEDULE_BYTES, STEP_BYTES] = [2 ** 25, 200];

function checkOperators(op: string, graph: Graph): void {
  const unsupported = new Set<string>();
  for (const { operator, opset, inputs } of graphsIn(graph).flatMap(({ nodes }) => nodes)) {
    if (!Object.hasOwn(OPERATORS, operator)) unsupported.add(operator);
    else if (opset < OLDEST_OPSET && inputs.length > 1 && !operator.includes("."))
      unsupported.add(`${operator} (opset ${opset})`);
  }
  if (unsupported.size === 0) return;
  throw new TensorError(`${op}: these operators are not supported: ${[...unsupported].sort().join(", ")}`);
}

/** A checked graph that is ready to run. */
export class Program {
  readonly graph: Graph;
  /** The initializers that are members of the module, with their keys. */
  readonly weights = new Map<StoredTensor, { readonly key: string; readonly role: "parameter" | "buffer" }>();
  private readonly schedules = new BoundedCache<Schedule>(
    MOST_SCHEDULE_BYTES,
    ({ steps }) => STEP_BYTES * steps.length,
  );

  constructor(
    op: string,
    readonly file: ModelFile,
  ) {
    const flat = inlined(op, file);
    checkOperators(op, flat);
    const graph = ordered(op, flat);
    const uses = new Map<string, number>();
    for (const [stored, role] of rolesIn(graph)) {
      // Two branches may each have a weight of the same name.
      const earlier = uses.get(stored.name) ?? 0;
      uses.set(stored.name, earlier + 1);
      this.weights.set(stored, { key: earlier > 0 ? `${stored.name}#${earlier}` : stored.name, role });
    }
    this.graph = withPatternsJoined(graph, (stored) => !this.weights.has(stored));
  }

  /** What must run for some values. */
  scheduleFor(outputs: readonly string[]): Schedule {
    return this.schedules.obtain(JSON.stringify(outputs), () => {
      const defined = new Set(namesDefinedIn(this.graph));
      for (const name of outputs) {
        if (!defined.has(name)) throw misuse("forward")`the graph has no value named ${quote(name)}`;
      }
      return scheduleFor(this.graph, outputs);
    });
  }
}
