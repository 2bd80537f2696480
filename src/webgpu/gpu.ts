// The queue of one device. Commands are gathered into batches, and whatever went wrong is told by the next read.
import { BoundedCache } from "../core/cache.js";
import type { DType, TypedArray } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { type Shape, sizeOf } from "../core/shape.js";
import { NO_ARRAY, Storage } from "../core/storage.js";
import { type View, wholeView } from "../core/view.js";
import type { IndexRange } from "../kernels/plain/indexing.js";
import { Buffers, USAGE } from "./buffers.js";
import { GROUP_THREADS, type Shader } from "./shader.js";

/** A guess at what a driver keeps for a shader, besides its text. */
const PIPELINE_BYTES = 2 ** 16;

/** A batch is submitted when its arguments fill this, which is after at most 256 kernels. */
const ARGUMENT_WORDS = 2 ** 14;
const ALIGNMENT_WORDS = 64;
const MOST_GROUPS_ACROSS = 65_535;
const SCOPES = ["out-of-memory", "validation", "internal"] as const;

/** What the kernels run on. */
export class Gpu {
  readonly buffers: Buffers;
  /**
   * Two words that a kernel sets on finding a bad index: one more than its place in `ranges`, and the index as a float.
   */
  readonly complaint: View;
  private readonly ranges = new Map<string, IndexRange & { code: number }>();
  private readonly pipelines = new BoundedCache<{ pipeline: GPUComputePipeline; layout: GPUBindGroupLayout }>(
    1024 * PIPELINE_BYTES,
    () => PIPELINE_BYTES,
  );
  private readonly words = new Int32Array(ARGUMENT_WORDS);
  private readonly argumentBuffer: GPUBuffer;
  private open: { encoder: GPUCommandEncoder; pass: GPUComputePassEncoder } | null = null;
  private wordCount = 0;
  private batch = 0;
  /** After a failure, any tensor may hold anything. So every later use throws. */
  private failure: string | null = null;

  constructor(
    private readonly device: GPUDevice,
    private readonly onFailure: () => void,
  ) {
    device.lost.then(({ message }) => this.fail(`the device was lost (${message.trim() || "no reason given"})`));
    for (const scope of SCOPES) device.pushErrorScope(scope);
    this.buffers = new Buffers(device);
    this.argumentBuffer = device.createBuffer({ size: this.words.byteLength, usage: USAGE.uniform | USAGE.copyTarget });
    this.complaint = this.allocate("int32", [2]);
  }

  /** Lends working memory to some kernels. */
  withTemporary(dtype: DType, shape: Shape, use: (view: View) => void): void {
    const view = this.allocate(dtype, shape);
    use(view);
    this.buffers.release(view.storage);
  }

  /** What a kernel writes to `complaint` for an index outside this range. */
  codeOf(range: IndexRange): number {
    const key = `${range.op} ${range.length}`;
    const known = this.ranges.get(key) ?? { ...range, code: this.ranges.size + 1 };
    this.ranges.set(key, known);
    return known.code;
  }

  /** Queues `body` for each `id` below `count`. */
  forEach(shader: Shader, count: number, body: string, declarations = ""): void {
    const guarded = `let id = group * ${GROUP_THREADS} + thread;\n  if (id >= ${shader.int(count)}) { return; }\n  ${body}`;
    this.dispatch(shader, Math.ceil(count / GROUP_THREADS), shader.source(GROUP_THREADS, declarations, guarded));
  }

  /** Queues at least `groups` workgroups of a shader. */
  dispatch({ words, bindings }: Shader, groups: number, code: string): void {
    this.checkHealth();
    if (groups === 0) return;
    const { device } = this;
    const { pipeline, layout } = this.pipelines.obtain(code, () => {
      const made = device.createComputePipeline({
        layout: "auto",
        compute: { module: device.createShaderModule({ code }) },
      });
      return { pipeline: made, layout: made.getBindGroupLayout(0) };
    });
    const length = ALIGNMENT_WORDS * Math.ceil(words.length / ALIGNMENT_WORDS);
    if (this.wordCount + length > ARGUMENT_WORDS) this.submit();
    const allocations = [...bindings.keys()].map((storage) => this.buffers.of(storage));
    const resources = [
      { buffer: this.argumentBuffer, offset: 4 * this.wordCount, size: 4 * length },
      ...allocations.map(({ buffer }) => ({ buffer })),
    ];
    this.words.set(words, this.wordCount);
    this.wordCount += length;
    for (const allocation of allocations) allocation.batch = this.batch;
    if (!this.open) {
      const encoder = device.createCommandEncoder();
      this.open = { encoder, pass: encoder.beginComputePass() };
    }
    const { pass } = this.open;
    const rows = Math.ceil(groups / MOST_GROUPS_ACROSS);
    pass.setPipeline(pipeline);
    pass.setBindGroup(
      0,
      device.createBindGroup({ layout, entries: resources.map((resource, binding) => ({ binding, resource })) }),
    );
    pass.dispatchWorkgroups(Math.ceil(groups / rows), rows);
  }

  write(storage: Storage, values: TypedArray): void {
    this.checkHealth();
    const { buffer, batch } = this.buffers.of(storage);
    // A write goes ahead of commands that are not yet submitted.
    if (batch === this.batch) this.submit();
    const words = storage.dtype === "bool" ? Int32Array.from(values as Uint8Array) : values;
    if (words.length > 0) {
      this.device.queue.writeBuffer(buffer, 0, words.buffer as ArrayBuffer, words.byteOffset, words.byteLength);
    }
  }

  async read(storage: Storage, start: number, count: number): Promise<TypedArray> {
    this.checkHealth();
    const { device } = this;
    const [source, complaint] = [storage, this.complaint.storage].map((own) => this.buffers.of(own).buffer);
    this.submit();
    const staging = device.createBuffer({ size: 8 + 4 * count, usage: USAGE.mapRead | USAGE.copyTarget });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(complaint, 0, staging, 0, 8);
    encoder.clearBuffer(complaint);
    if (count > 0) encoder.copyBufferToBuffer(source, 4 * start, staging, 8, 4 * count);
    device.queue.submit([encoder.finish()]);
    try {
      await this.collectErrors(staging.mapAsync(USAGE.mapRead));
      const bytes = staging.getMappedRange();
      this.checkComplaint(new Int32Array(bytes, 0, 1)[0], new Float32Array(bytes, 4, 1)[0]);
      if (storage.dtype === "bool") return Uint8Array.from(new Int32Array(bytes, 8));
      return new (storage.dtype === "int32" ? Int32Array : Float32Array)(bytes.slice(8));
    } finally {
      staging.destroy();
    }
  }

  private allocate(dtype: DType, shape: Shape): View {
    const storage = new Storage(dtype, sizeOf(shape), NO_ARRAY, "webgpu");
    this.buffers.allocate(storage);
    return wholeView(storage, shape);
  }

  private submit(): void {
    if (this.open) {
      this.open.pass.end();
      this.device.queue.writeBuffer(this.argumentBuffer, 0, this.words, 0, this.wordCount);
      this.device.queue.submit([this.open.encoder.finish()]);
    }
    this.open = null;
    this.wordCount = 0;
    this.batch++;
    this.buffers.destroyDoomed();
  }

  private async collectErrors(mapping: Promise<unknown>): Promise<void> {
    const scopes = SCOPES.map(() => this.device.popErrorScope());
    for (const scope of SCOPES) this.device.pushErrorScope(scope);
    for (const outcome of await Promise.allSettled([...scopes, mapping])) {
      if (outcome.status === "rejected") this.fail(`the device was lost (${outcome.reason?.message})`);
      else if (outcome.value) {
        this.fail(`the device failed, perhaps for lack of memory (${(outcome.value as GPUError).message})`);
      }
    }
    this.checkHealth();
  }

  private checkComplaint(code: number, index: number): void {
    const range = code > 0 && [...this.ranges.values()][code - 1];
    if (range) {
      throw misuse(range.op)`index ${index} is out of range for an axis of length ${range.length}.
        It was used on the GPU since the last read().`;
    }
  }

  private fail(reason: string): void {
    if (this.failure !== null) return;
    this.failure = reason;
    this.onFailure();
    this.device.destroy();
  }

  private checkHealth(): void {
    if (this.failure !== null) {
      throw misuse("webgpu")`${this.failure}. Its tensors are gone; await pb.useWebGpu() starts a new one.`;
    }
  }
}
