// A trace takes each tensor and container that it is given to be apart from all others, and each tensor to be
// row-major. This finds the calls in which that matters and is not so.
import type { Storage } from "../core/storage.js";
import { isContiguous } from "../core/view.js";
import type { Variable } from "../dispatch/tape.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { Closure } from "../graph/trace.js";
import type { Inputs } from "./inputs.js";
import { isChanged, type StateWatcher } from "./watcher.js";

/** The checks for one trace. */
export class Aliasing {
  private readonly captured: ReadonlySet<Storage>;
  private readonly overwrittenCaptures: ReadonlySet<Storage>;
  /** The places of the inputs, other than captured ones, that the graph writes to. */
  private readonly overwrittenInputs: readonly number[];
  /** These find the variables whose gradients the function uses. */
  private readonly gradientOwners: readonly ((tensors: readonly Tensor[]) => Variable)[];
  /** Whether the function changes each container that it reaches through a field, and each that it is given. */
  private readonly isReachedChanged: ReadonlyMap<object, boolean>;
  private readonly isGivenChanged: readonly boolean[];

  constructor({ graph, captured }: Closure, watcher: StateWatcher) {
    const reached = watcher.places.filter(({ place }) => place.isContents);
    this.isReachedChanged = new Map(reached.map((used) => [used.place.holder, isChanged(used)]));
    this.isGivenChanged = watcher.copies.map(isChanged);
    this.gradientOwners = [...watcher.gradients.keys()].map((variable) => watcher.finderOf(variable));
    const given = graph.inputs.length - captured.length;
    this.captured = new Set(captured.map(({ storage }) => storage));
    this.overwrittenCaptures = new Set(graph.overwrites.flatMap((i) => (i < given ? [] : captured[i - given].storage)));
    this.overwrittenInputs = graph.overwrites.filter((i) => i < given);
  }

  /** Why the graph would not do what the function does, or `null`. `inputs` are those that are not captured. */
  whyUnsafeFor({ tensors, containers }: Inputs, inputs: readonly Tensor[]): string | null {
    for (const [container, i] of containers) {
      const isChangedThere = this.isReachedChanged.get(container);
      if (isChangedThere || (isChangedThere === false && this.isGivenChanged[i])) {
        return "it changes an object that it is given and also finds in a field";
      }
    }
    const isShared = (i: number): boolean =>
      this.captured.has(inputs[i].storage) || inputs.some((x, j) => j !== i && x.storage === inputs[i].storage);
    if (inputs.some(({ storage }) => this.overwrittenCaptures.has(storage)) || this.overwrittenInputs.some(isShared)) {
      return "it writes to a tensor that shares its memory with another that it is given";
    }
    if (this.overwrittenInputs.some((i) => inputs[i].box || inputs[i].variable?.node)) {
      return "it writes to an argument that has a history";
    }
    if (this.overwrittenInputs.some((i) => !isContiguous(inputs[i]))) {
      return "it writes to an argument that is not contiguous";
    }
    if (!tensors.some((x) => x.variable)) return null;
    const owners = this.gradientOwners.map((find) => find(tensors));
    if (owners.some((owner) => owner.node)) return "its backward pass goes through ops that ran before the call";
    return new Set(owners).size < owners.length ? "it uses one gradient by way of two tensors" : null;
  }
}
