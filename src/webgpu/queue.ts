// Commands, gathered into batches.
import type { Allocation, Buffers, Region } from "./buffers.js";
import type { Bindings, Kernel } from "./pipelines.js";

/** A batch is submitted at this length, so that the GPU works while the next is written. */
const BATCH_COMMANDS = 64;

/** The commands of one device, in order. */
export class Queue {
  /** The number of the batch that is being written. */
  batch = 0;
  private encoder: GPUCommandEncoder | null = null;
  private pass: GPUComputePassEncoder | null = null;
  private pipeline: GPUComputePipeline | null = null;
  private commands = 0;
  private readonly uploads = new Map<Allocation, ArrayBufferView>();
  private readonly offsets = new Uint32Array(1);

  constructor(
    private readonly device: GPUDevice,
    private readonly buffers: Buffers,
  ) {}

  /** Queues a kernel whose arguments start at this word of their buffer. */
  dispatch({ pipeline, columns, rows }: Kernel, { group, allocations }: Bindings, firstWord: number): void {
    this.encoder ??= this.device.createCommandEncoder();
    this.pass ??= this.encoder.beginComputePass();
    if (pipeline !== this.pipeline) this.pass.setPipeline(pipeline);
    this.pipeline = pipeline;
    this.offsets[0] = 4 * firstWord;
    this.pass.setBindGroup(0, group, this.offsets, 0, 1);
    this.pass.dispatchWorkgroups(columns, rows);
    for (let i = 0; i < allocations.length; i++) allocations[i].batch = this.batch;
    if (++this.commands >= BATCH_COMMANDS) this.submit();
  }

  /** Queues a copy of whole words between two buffers. */
  copy(source: Region, target: Region, bytes: number): void {
    const [from, to] = [source.allocation, target.allocation];
    this.betweenPasses().copyBufferToBuffer(from.buffer, source.start, to.buffer, target.start, bytes);
    from.batch = to.batch = this.batch;
    this.commands++;
  }

  /** The encoder, for a command that is no kernel. */
  betweenPasses(): GPUCommandEncoder {
    this.pass?.end();
    this.pass = this.pipeline = null;
    this.encoder ??= this.device.createCommandEncoder();
    return this.encoder;
  }

  /** Submits the commands that use a buffer, if there are any, since a write would go ahead of them. */
  settle({ allocation }: Region): void {
    if (allocation.batch === this.batch) this.submit();
  }

  /** Writes whole words, after all earlier commands. */
  write(target: Region, { buffer, byteOffset, byteLength }: ArrayBufferView): void {
    this.settle(target);
    this.device.queue.writeBuffer(target.allocation.buffer, target.start, buffer, byteOffset, byteLength);
  }

  /** Writes an array ahead of this batch, with the values that it has by the time the batch is submitted. */
  upload({ allocation }: Region, values: ArrayBufferView): void {
    this.uploads.set(allocation, values);
    allocation.batch = this.batch;
  }

  submit(): void {
    const { queue } = this.device;
    for (const [target, { buffer, byteLength }] of this.uploads) {
      queue.writeBuffer(target.buffer, 0, buffer, 0, byteLength);
    }
    if (this.encoder) queue.submit([this.betweenPasses().finish()]);
    this.uploads.clear();
    this.encoder = null;
    this.commands = 0;
    this.batch++;
    this.buffers.destroyDoomed();
  }
}
