// A trace takes each tensor that it is given to be apart from the others. This finds the calls in which that matters
// and is not so.
import type { Storage } from "../core/storage.js";
import type { Variable } from "../dispatch/tape.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { Closure } from "../graph/trace.js";

/** The checks for one trace. */
export class Aliasing {
  private readonly captured: ReadonlySet<Storage>;
  private readonly overwrittenCaptures: ReadonlySet<Storage>;
  /** The places of the inputs, other than captured ones, that the graph writes to. */
  private readonly overwrittenInputs: readonly number[];

  /** `gradientOwners` find the variables whose gradients the function uses. */
  constructor(
    { graph, captured }: Closure,
    private readonly gradientOwners: readonly ((tensors: readonly Tensor[]) => Variable)[],
  ) {
    const given = graph.inputs.length - captured.length;
    this.captured = new Set(captured.map(({ storage }) => storage));
    this.overwrittenCaptures = new Set(graph.overwrites.flatMap((i) => (i < given ? [] : captured[i - given].storage)));
    this.overwrittenInputs = graph.overwrites.filter((i) => i < given);
  }

  /** Why the graph would not do what the function does, or `null`. `inputs` are those that are not captured. */
  whyUnsafeFor(tensors: readonly Tensor[], inputs: readonly Tensor[]): string | null {
    const isShared = (i: number): boolean =>
      this.captured.has(inputs[i].storage) || inputs.some((x, j) => j !== i && x.storage === inputs[i].storage);
    if (inputs.some(({ storage }) => this.overwrittenCaptures.has(storage)) || this.overwrittenInputs.some(isShared)) {
      return "it writes to a tensor that shares its memory with another that it is given";
    }
    if (this.overwrittenInputs.some((i) => inputs[i].box || inputs[i].variable?.node)) {
      return "it writes to an argument that has a history";
    }
    if (!tensors.some((x) => x.variable)) return null;
    const owners = this.gradientOwners.map((find) => find(tensors));
    if (owners.some((owner) => owner.node)) return "its backward pass goes through ops that ran before the call";
    return new Set(owners).size < owners.length ? "it uses one gradient by way of two tensors" : null;
  }
}
