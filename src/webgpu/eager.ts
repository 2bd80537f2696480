// Calls that run one by one. Writing a shader's text takes far longer than queueing it, so the kernels of a call are
// kept for the next one with the same parameters and layouts.
import { NO_ARRAY, Storage } from "../core/storage.js";
import type { View } from "../core/view.js";
import { appendLayout, appendParams, hashOf, type Key, KeyMap } from "../dispatch/key.js";
import type { Call } from "../dispatch/primitive.js";
import type { Region } from "./buffers.js";
import type { Gpu } from "./gpu.js";
import type { Kernel } from "./pipelines.js";

/** The arguments of one batch fit this many words. */
const ARGUMENT_WORDS = 2 ** 14;
const MOST_KEPT_KERNELS = 4096;

/** The kernels of a call, on stand-ins for its storages. */
interface Plan {
  readonly kernels: readonly Kernel[];
  readonly standIns: readonly Storage[];
  readonly temporaries: readonly Storage[];
}

/** Runs calls on one device. */
export class EagerRunner {
  private readonly plans = new KeyMap<Plan>();
  private keptKernels = 0;
  private readonly words = new Int32Array(ARGUMENT_WORDS);
  private readonly args: Region;
  private usedWords = 0;
  private batch = -1;

  constructor(private readonly gpu: Gpu) {
    this.args = gpu.buffers.reserve(this.words.byteLength);
  }

  run(call: Call): void {
    const { buffers } = this.gpu;
    this.gpu.checkHealth();
    const storages = [...new Set([...call.inputs, ...call.outputs].map(({ storage }) => storage))];
    const regions = storages.map((storage) => buffers.of(storage));
    const { kernels, standIns, temporaries } = this.planFor(call, storages);
    try {
      for (const [i, standIn] of standIns.entries()) standIn.handle = regions[i];
      for (const storage of temporaries) buffers.allocate(storage);
      for (const kernel of kernels) this.dispatch(kernel);
    } finally {
      for (const standIn of standIns) standIn.handle = null;
      for (const storage of temporaries) storage.handle?.release(storage);
    }
  }

  private planFor(call: Call, storages: readonly Storage[]): Plan {
    const places = new Map(storages.map((storage, i) => [storage, i]));
    const key: Key = [call.primitive];
    appendParams(key, call.params);
    for (const view of [...call.inputs, ...call.outputs]) {
      appendLayout(key, view);
      key.push(view.offset, view.storage.size, places.get(view.storage));
    }
    const hash = hashOf(key);
    const known = this.plans.get(key, hash);
    if (known) return known;

    const standIns = storages.map(({ dtype, size, device }) => new Storage(dtype, size, NO_ARRAY, device));
    const moved = ({ storage, dtype, shape, steps, offset }: View): View => {
      return { storage: standIns[places.get(storage) as number], dtype, shape, steps, offset };
    };
    const kernels = this.gpu.compile({ ...call, inputs: call.inputs.map(moved), outputs: call.outputs.map(moved) });
    const temporaries = new Set(kernels.flatMap((kernel) => kernel.storages).filter(({ handle }) => !handle));
    for (const standIn of standIns) temporaries.delete(standIn);
    const plan = { kernels, standIns, temporaries: [...temporaries] };
    this.keptKernels += kernels.length + 1;
    if (this.keptKernels > MOST_KEPT_KERNELS) {
      this.plans.clear();
      this.keptKernels = 0;
    }
    this.plans.set(key, plan, hash);
    return plan;
  }

  private dispatch(kernel: Kernel): void {
    const { buffers, pipelines, queue } = this.gpu;
    if (this.usedWords + kernel.words.length > ARGUMENT_WORDS) queue.settle(this.args);
    if (this.batch !== queue.batch) [this.batch, this.usedWords] = [queue.batch, 0];
    const firstWord = this.usedWords;
    this.words.set(kernel.words, firstWord);
    this.usedWords += kernel.words.length;
    queue.upload(this.args, this.words.subarray(0, this.usedWords));
    const regions = kernel.storages.map((storage) => buffers.of(storage));
    queue.dispatch(kernel, pipelines.bind(kernel, this.args, regions), firstWord);
  }
}
