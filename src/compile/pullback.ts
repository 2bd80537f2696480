// The backward pass of a compiled function, which is traced and compiled too.
import { type Ancestry, addCotangent, ancestryOf, propagate } from "../autodiff/propagate.js";
import { TensorError } from "../core/errors.js";
import type { Storage } from "../core/storage.js";
import { placeholder } from "../dispatch/devices.js";
import { unrecorded } from "../dispatch/no-grad.js";
import type { Derivatives } from "../dispatch/primitive.js";
import type { Variable } from "../dispatch/tape.js";
import type { Tensor } from "../dispatch/tensor.js";
import { withTracer } from "../dispatch/tracing.js";
import { copy } from "../primitives/map.js";
import { Executable } from "./executable.js";
import { Frame } from "./frame.js";
import { Trace, type TracedCall } from "./trace.js";

/** The pass for one choice of the results that have a cotangent. */
interface Pass {
  readonly calls: readonly TracedCall[];
  readonly seeds: Derivatives;
  readonly gradients: Derivatives;
  executable?: Executable;
}

/** Finds the gradients of a trace's sources from the cotangents of its results. */
export class Pullback {
  /** The variables from outside the trace, and those of its arguments' stand-ins, that the results depend on. */
  readonly sources: readonly Variable[];
  /** The storages of the forward pass, or from outside, that the backward pass reads. */
  readonly residuals: readonly Storage[] = [];
  private readonly ancestry: Ancestry;
  private readonly passes = new Map<string, Pass>();
  /** Why there can be no pass, as when the function made its own and let go of the graph. */
  private readonly failure: TensorError | null = null;
  private firstCalls: readonly TracedCall[] = [];

  constructor(
    private readonly results: readonly Tensor[],
    firstTapeId: number,
  ) {
    this.ancestry = ancestryOf(
      results.flatMap(({ variable }) => variable ?? []),
      firstTapeId,
    );
    this.sources = [...this.ancestry.leaves].filter(({ id }) => id < firstTapeId);
    try {
      const { calls, seeds } = this.passFor(results.map(({ variable }) => variable !== null));
      const own = new Set([...calls.flatMap(({ outputs }) => outputs), ...seeds].map((view) => view?.storage));
      this.residuals = [...new Set(calls.flatMap(({ inputs }) => inputs.map(({ storage }) => storage)))].filter(
        (storage) => !own.has(storage),
      );
      this.firstCalls = calls;
    } catch (error) {
      if (!(error instanceof TensorError)) throw error;
      this.failure = error;
    }
  }

  /** The gradient of each source. `values` has a tensor for each residual that has no memory of its own. */
  run(cotangents: Derivatives, values: ReadonlyMap<Storage, Tensor>): Derivatives {
    if (this.failure) throw this.failure;
    const pass = this.passFor(cotangents.map(Boolean));
    const { calls, seeds, gradients } = pass;
    pass.executable ??= new Executable(calls, new Set(gradients.flatMap((x) => x?.storage ?? [])));
    const frame = new Frame(pass.executable);
    for (const [storage, x] of values) frame.give(storage, x);
    for (const [i, seed] of seeds.entries()) if (seed) frame.give(seed.storage, cotangents[i] as Tensor);
    const found = gradients.map((x) => x && frame.result(x));
    frame.run();
    return found;
  }

  /** A result without a cotangent is left out, not given zeros: zero times an infinite slope would be NaN. */
  private passFor(isSeeded: readonly boolean[]): Pass {
    const known = this.passes.get(isSeeded.join());
    if (known) return known;
    // The node of each run watches the versions of the real values.
    if (this.passes.size > 0) for (const node of this.ancestry.nodes) node.versions = node.currentVersions();
    const trace = new Trace();
    const cotangents = new Map<Variable, Tensor>();
    const seeds = this.results.map((y, i) => (isSeeded[i] ? placeholder(y, y.device) : null));
    const gradients = withTracer(trace, () =>
      unrecorded(() => {
        for (const [i, seed] of seeds.entries()) {
          if (seed) addCotangent(cotangents, this.results[i].variable as Variable, seed);
        }
        propagate(this.ancestry, cotangents);
        const found = this.sources.map((source) => cotangents.get(source) ?? null);
        return found.map((x) => (x && !trace.made.has(x.storage) ? copy(x) : x));
      }),
    );
    // What a checkpoint computed again in the first pass is still what its nodes refer to.
    const pass = { calls: [...this.firstCalls, ...trace.calls], seeds, gradients };
    this.passes.set(isSeeded.join(), pass);
    return pass;
  }
}
