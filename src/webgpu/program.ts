// A graph whose pipelines, arguments and bind groups are made once, so that a run only queues commands.
//
// A bind group names its buffers, while the tensors of a graph may lie elsewhere in each run. Those that stay, such as
// weights, are bound where they lie. Outputs, small arguments and whatever has been seen to move are staged instead:
// the kernels use a buffer of the program's own, which is copied from or to the tensor.
import { roundUp } from "../core/shape.js";
import type { Storage } from "../core/storage.js";
import type { DeviceGraph, DeviceProgram } from "../dispatch/devices.js";
import type { Call } from "../dispatch/primitive.js";
import type { Effect } from "../primitives/effects.js";
import { type Allocation, bufferBytesOf, bytesOf, Region } from "./buffers.js";
import type { Gpu } from "./gpu.js";
import { ALIGNMENT_WORDS, type Bindings, type Kernel } from "./pipelines.js";
import type { Slots } from "./slots.js";
import { arrayTypeOf } from "./transfers.js";

/** A larger argument may be a model's weight, which should not be held twice. It is staged only once it moves. */
const MOST_STAGED_ARGUMENT_BYTES = 2 ** 20;

/** A kernel, and where its arguments and buffers are. */
interface Command {
  readonly kernel: Kernel;
  readonly firstWord: number;
  bindings?: Bindings;
}

/** A call, as its kernels, or as the first word of the numbers that it gives. With neither, the host runs it. */
interface Step {
  readonly call: Call;
  readonly commands?: readonly Command[];
  readonly firstWord?: number;
}

const storagesOf = ({ call, commands }: Step): readonly Storage[] =>
  commands?.flatMap(({ kernel }) => kernel.storages) ??
  [...call.inputs, ...call.outputs].map(({ storage }) => storage).filter(({ device }) => device !== "cpu");

const copiedBytesOf = ({ dtype, size }: Storage): number => roundUp(bytesOf(dtype, size), 4);

/** A graph on one device. */
export class Program implements DeviceProgram {
  private readonly steps: readonly Step[];
  private readonly args: Region;
  /** The numbers that the host gives anew in each run, such as learning rates. They travel together. */
  private readonly live: { readonly words: Int32Array<ArrayBuffer>; readonly region: Region };
  /** The storages that are lent memory for each run. */
  private readonly outer: readonly Storage[];
  private readonly staged = new Set<Storage>();
  /** The buffer that each of the others was bound to, once they have been. */
  private bound: Map<Storage, Allocation> | null = null;
  private places = new Map<Storage, Region>();

  constructor(
    private readonly gpu: Gpu,
    private readonly graph: DeviceGraph,
    private readonly slots: Slots,
  ) {
    let [argumentWords, liveWords] = [0, 0];
    const stepOf = (call: Call): Step => {
      const { storage } = call.outputs[0] ?? {};
      if (call.primitive.kind === "graph" || storage.device === "cpu") return { call };
      if (call.primitive.name === "effect") {
        if (graph.isKept(storage) || graph.overwritten.has(storage)) return { call };
        const firstWord = liveWords;
        liveWords += roundUp(bufferBytesOf(storage) / 4, ALIGNMENT_WORDS);
        return { call, firstWord };
      }
      const commands = gpu.compile(call).map((kernel) => {
        argumentWords += kernel.words.length;
        return { kernel, firstWord: argumentWords - kernel.words.length };
      });
      return { call, commands };
    };
    this.steps = graph.calls.map(stepOf);

    const words = new Int32Array(argumentWords);
    for (const { kernel, firstWord } of this.commands) words.set(kernel.words, firstWord);
    this.args = gpu.buffers.reserve(words.byteLength);
    gpu.queue.write(this.args, words);
    this.live = { words: new Int32Array(liveWords), region: gpu.buffers.reserve(4 * liveWords) };
    const { allocation } = this.live.region;
    for (const { call, firstWord } of this.steps) {
      if (firstWord === undefined) continue;
      call.outputs[0].storage.handle = new Region(gpu.buffers, allocation, 4 * firstWord, this.live.region);
    }

    const operands = new Set(graph.calls.flatMap((call) => storagesOf({ call })));
    this.outer = [...operands].filter(graph.isKept);
    for (const storage of this.outer) {
      const isSmallArgument = graph.arguments.has(storage) && bufferBytesOf(storage) <= MOST_STAGED_ARGUMENT_BYTES;
      if (graph.outputs.has(storage) || (isSmallArgument && !graph.overwritten.has(storage))) this.staged.add(storage);
    }
  }

  run(runOnHost: (call: Call) => void, afterEach?: (call: Call) => void): void {
    const { gpu, graph, staged } = this;
    gpu.checkHealth();
    const lent = new Map(this.outer.map((storage) => [storage, gpu.buffers.of(storage)]));
    if (this.stageMoved(lent) || !this.bound) this.bind(lent);
    gpu.queue.settle(this.live.region);
    for (const storage of staged) {
      const own = this.places.get(storage) as Region;
      storage.handle = own;
      if (!graph.outputs.has(storage)) gpu.queue.copy(lent.get(storage) as Region, own, copiedBytesOf(storage));
    }
    try {
      for (const { call, commands, firstWord } of this.steps) {
        if (commands)
          for (const own of commands) gpu.queue.dispatch(own.kernel, own.bindings as Bindings, own.firstWord);
        else if (firstWord !== undefined) this.give(call as Call<Effect>, firstWord);
        else runOnHost(call);
        afterEach?.(call);
      }
    } finally {
      for (const storage of staged) {
        const region = lent.get(storage) as Region;
        const isWritten = graph.outputs.has(storage) || graph.overwritten.has(storage);
        if (isWritten) gpu.queue.copy(storage.handle as Region, region, copiedBytesOf(storage));
        storage.handle = region;
      }
    }
  }

  private get commands(): Command[] {
    return this.steps.flatMap(({ commands = [] }) => commands);
  }

  private give({ params: { dtype, count, compute, subject } }: Call<Effect>, firstWord: number): void {
    const { words, region } = this.live;
    new (arrayTypeOf(dtype))(words.buffer, 4 * firstWord, count).set(compute(subject));
    this.gpu.queue.upload(region, words);
  }

  /** Stages the storages that cannot stay bound as they are, and tells whether there were any. */
  private stageMoved(lent: ReadonlyMap<Storage, Region>): boolean {
    const { staged, bound } = this;
    const before = staged.size;
    for (const [storage, { allocation, start }] of lent) {
      if (start !== 0 || (bound && bound.get(storage) !== allocation)) staged.add(storage);
    }
    return staged.size > before;
  }

  private bind(lent: ReadonlyMap<Storage, Region>): void {
    const { gpu, graph, staged } = this;
    // No kernel may bind a buffer twice if it writes to it.
    const written = new Set([...graph.overwritten].map((storage) => lent.get(storage)?.allocation));
    for (const [storage, { allocation }] of lent) {
      if (written.has(allocation) && !graph.overwritten.has(storage)) staged.add(storage);
    }
    const liesElsewhere = (storage: Storage): boolean =>
      lent.has(storage) ||
      storage === gpu.faults.note.storage ||
      (storage.handle as Region | null)?.allocation === this.live.region.allocation;
    const uses = this.steps.map((step) => storagesOf(step).filter((storage) => !liesElsewhere(storage)));
    this.places = this.slots.place([[...staged], ...uses, [...staged]]);
    for (const [storage, region] of this.places) if (!lent.has(storage)) storage.handle = region;
    for (const command of this.commands) {
      const regions = command.kernel.storages.map((storage) => this.places.get(storage) ?? gpu.buffers.of(storage));
      command.bindings = gpu.pipelines.bind(command.kernel, this.args, regions);
    }
    this.bound = new Map([...lent].map(([storage, { allocation }]) => [storage, allocation]));
  }
}
