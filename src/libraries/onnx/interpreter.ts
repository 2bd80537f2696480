// Runs a graph, node by node. What follows from constants and shapes alone is "known": it is computed on the host, also
// while `compile` traces and beside a GPU, so that shapes and axes are plain numbers by the time an op needs them.
import { context, withContext } from "../../context.js";
import { DTYPES, type DType, Kind } from "../../core/dtype.js";
import { misuse, quote, reasonOf, TensorError } from "../../core/errors.js";
import type { Device } from "../../core/storage.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { transferred } from "../../ops/transfer.js";
import { elementReader } from "../../ops/values.js";
import { cast } from "../../primitives/map.js";
import type { StoredTensor } from "./format/tensors.js";
import type { Graph, Node } from "./graph.js";
import { NodeCall, Sequence, type Surroundings, type Value } from "./operator.js";
import { OPERATORS } from "./operators/table.js";
import { type Step, scheduleFor } from "./order.js";

/** How a model runs now. */
export interface Setup {
  readonly device: Device;
  /** What `astype` made of all floats, if it was called. */
  readonly floatDtype: DType | null;
  /** The parameter or buffer for an initializer. One that has none is a constant. */
  weightFor(stored: StoredTensor): Tensor | undefined;
}

const knownValues = /* @__PURE__ */ new WeakSet<Value>();
const bodySteps = /* @__PURE__ */ new WeakMap<Graph, readonly Step[]>();

const onHost = <T>(work: () => T): T => (context.tracer ? withContext({ tracer: null, owner: null }, work) : work());

function markKnown<T extends Value>(x: T): T {
  knownValues.add(x);
  return x;
}

/** An error from inside a node, with the node's operator and name in front. */
function blamed({ operator, name }: Node, error: unknown): TensorError {
  const reason =
    error instanceof TensorError
      ? error.message.replace(`${operator}: `, "")
      : `its inputs or attributes are not valid (${reasonOf(error)})`;
  return new TensorError(`${operator}${name ? ` ${quote(name)}` : ""}: ${reason}`, { cause: error });
}

/** The values of one run of a graph or a body. */
export class Scope implements Surroundings {
  private readonly values = new Map<string, Value>();

  constructor(
    private readonly setup: Setup,
    private readonly graph: Graph,
    private readonly outer: Scope | null = null,
  ) {}

  get device(): Device {
    return this.setup.device;
  }

  dtypeFor(dtype: DType): DType {
    if (DTYPES[dtype].kind === Kind.float) return this.setup.floatDtype ?? dtype;
    return dtype === "int64" && this.device !== "cpu" ? "int32" : dtype;
  }

  isKnown(x: Value): boolean {
    return knownValues.has(x);
  }

  known(make: () => Tensor): Tensor {
    return markKnown(onHost(make));
  }

  numbersIn(x: Tensor): number[] {
    const read = (): number[] => {
      const element = elementReader("reading an input", x);
      return Array.from({ length: x.size }, (_, i) => Number(element(i)));
    };
    return knownValues.has(x) ? onHost(read) : read();
  }

  placed(x: Value): Value {
    if (x instanceof Sequence || !knownValues.has(x)) return x;
    const dtype = this.dtypeFor(x.dtype);
    if (this.device === "cpu") return dtype === x.dtype ? x : this.known(() => cast(x, dtype));
    // A GPU has no 64-bit types, and ONNX writes "to the end" as the largest int64.
    const narrow = (): Tensor => (x.dtype === "int64" ? x.clip(-(2 ** 31), 2 ** 31 - 1) : x);
    return onHost(() => transferred("to", cast(narrow(), dtype === "float64" ? "float32" : dtype), this.device));
  }

  run(body: Graph, inputs: readonly Value[]): Value[] {
    if (inputs.length !== body.inputs.length) {
      throw misuse("its body")`it takes ${body.inputs.length} inputs, but there are ${inputs.length}`;
    }
    const outputs = body.outputs.map(({ name }) => name);
    const steps = bodySteps.get(body) ?? scheduleFor(body, outputs).steps;
    bodySteps.set(body, steps);
    const named = inputs.map((x, i) => [body.inputs[i].name, x] as const);
    return new Scope(this.setup, body, this).evaluate(steps, named, outputs);
  }

  /** Runs some steps of the graph, and gives the values of these names. */
  evaluate(steps: readonly Step[], inputs: Iterable<readonly [string, Value]>, outputs: readonly string[]): Value[] {
    for (const [name, x] of inputs) this.values.set(name, x);
    for (const { node, lastUses } of steps) {
      try {
        this.perform(node);
      } catch (error) {
        throw blamed(node, error);
      }
      for (const name of lastUses) this.values.delete(name);
    }
    return outputs.map((name) => this.lookUp(name));
  }

  private lookUp(name: string): Value {
    const value = this.values.get(name);
    if (value) return value;
    const stored = this.graph.initializers.get(name);
    if (stored) return this.setup.weightFor(stored) ?? markKnown(stored.tensor);
    if (this.outer) return this.outer.lookUp(name);
    throw misuse("forward")`nothing gave a value to ${quote(name)}`;
  }

  private perform(node: Node): void {
    const operator = OPERATORS[node.operator];
    const given = node.inputs.map((name) => (name ? this.lookUp(name) : undefined));
    const isKnown = operator.isOfShapes || (!operator.isVolatile && given.every((x) => !x || knownValues.has(x)));
    const inputs = isKnown ? given : given.map((x, i) => (x && !operator.reads?.includes(i) ? this.placed(x) : x));
    const around = isKnown ? this.hostScope() : this;
    const compute = () => operator(new NodeCall(node, inputs, around), ...(inputs as Tensor[]));
    const results = [isKnown ? onHost(compute) : compute()].flat();
    for (const [i, name] of node.outputs.entries()) {
      if (!name) continue;
      const y = results[i];
      if (!y) throw misuse(node.operator)`it has no output ${i}`;
      this.values.set(name, isKnown ? markKnown(y) : y);
    }
  }

  /** Known values keep the file's dtypes: a size that passes through float32 must not round to 16 bits. */
  private hostScope(): Scope {
    const { device, floatDtype } = this.setup;
    if (device === "cpu" && !floatDtype) return this;
    return new Scope({ ...this.setup, device: "cpu", floatDtype: null }, this.graph);
  }
}
