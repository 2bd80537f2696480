// The parts of one device, which eager calls, programs and transfers share. Whatever goes wrong is told by the next read.
import { misuse } from "../core/errors.js";
import { NO_ARRAY, Storage } from "../core/storage.js";
import { wholeView } from "../core/view.js";
import { type Call, nameOf } from "../dispatch/primitive.js";
import type { Abilities } from "./abilities.js";
import { Buffers } from "./buffers.js";
import { IndexFaults } from "./index-faults.js";
import { kernelOf } from "./kernels/index.js";
import { type Kernel, Pipelines } from "./pipelines.js";
import { Queue } from "./queue.js";
import { Recorder } from "./recorder.js";

const SCOPES = ["out-of-memory", "validation", "internal"] as const;

/** One WebGPU device. */
export class Gpu {
  readonly buffers: Buffers;
  readonly pipelines: Pipelines;
  readonly queue: Queue;
  readonly faults: IndexFaults;
  /** After a failure, any tensor may hold anything. So every later use throws. */
  private failure: string | null = null;

  constructor(
    readonly device: GPUDevice,
    private readonly abilities: Abilities,
    private readonly onFailure: () => void,
  ) {
    device.lost.then(({ message }) => this.fail(`the device was lost (${message.trim() || "no reason given"})`));
    for (const scope of SCOPES) device.pushErrorScope(scope);
    this.buffers = new Buffers(device);
    this.pipelines = new Pipelines(device);
    this.queue = new Queue(device, this.buffers);
    this.faults = new IndexFaults(wholeView(new Storage("int32", 3, NO_ARRAY, "webgpu"), [3]));
    this.buffers.allocate(this.faults.note.storage);
  }

  /** The kernels of a call. Its operands need no memory yet. */
  compile(call: Call): Kernel[] {
    const recorder = new Recorder(this.abilities, this.faults);
    kernelOf(call)?.(recorder, call);
    return recorder.dispatches.map((dispatch) => this.pipelines.compile(dispatch, nameOf(call)));
  }

  /** Waits for some work, and throws if the device has failed by then. */
  async finish(work: Promise<unknown>): Promise<void> {
    const scopes = SCOPES.map(() => this.device.popErrorScope());
    for (const scope of SCOPES) this.device.pushErrorScope(scope);
    for (const outcome of await Promise.allSettled([...scopes, work.then(() => null)])) {
      if (outcome.status === "rejected") this.fail(`the device was lost (${outcome.reason?.message})`);
      else if (outcome.value) this.fail(`the device failed, perhaps for lack of memory (${outcome.value.message})`);
    }
    this.checkHealth();
  }

  checkHealth(): void {
    if (this.failure !== null) {
      throw misuse("webgpu")`${this.failure}. Its tensors are gone; await pb.useWebGpu() starts a new one.`;
    }
  }

  private fail(reason: string): void {
    if (this.failure !== null) return;
    this.failure = reason;
    this.onFailure();
    this.device.destroy();
  }
}
