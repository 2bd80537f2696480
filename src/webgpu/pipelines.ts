// Compiled shaders, and the bind groups that give them their buffers.
import { BoundedCache } from "../core/cache.js";
import { roundUp } from "../core/shape.js";
import type { Storage } from "../core/storage.js";
import { type Allocation, bufferBytesOf, type Region } from "./buffers.js";
import type { Dispatch } from "./recorder.js";

/** Every device can bind a buffer from a multiple of this many words on. */
export const ALIGNMENT_WORDS = 64;

/** Guesses at what a driver keeps for each. */
const [PIPELINE_BYTES, BIND_GROUP_BYTES] = [2 ** 16, 2 ** 10];
const MOST_GROUPS_ACROSS = 65_535;
const COMPUTE_STAGE = 4;

/** The layout of the shaders that read and write their buffers in one pattern. */
interface Layout {
  readonly key: string;
  readonly ofGroup: GPUBindGroupLayout;
  readonly ofPipeline: GPUPipelineLayout;
}

/** A dispatch that lacks only its buffers. */
export interface Kernel {
  readonly pipeline: GPUComputePipeline;
  readonly layout: Layout;
  /** Its arguments, filled up to the alignment. */
  readonly words: Int32Array;
  readonly storages: readonly Storage[];
  readonly columns: number;
  readonly rows: number;
}

/** The buffers of a kernel. */
export interface Bindings {
  readonly group: GPUBindGroup;
  readonly allocations: readonly Allocation[];
}

/** Makes each pipeline and each bind group once. */
export class Pipelines {
  private readonly layouts = new Map<string, Layout>();
  private readonly pipelines = new BoundedCache<GPUComputePipeline>(1024 * PIPELINE_BYTES, () => PIPELINE_BYTES);
  private readonly bindings = new BoundedCache<Bindings>(4096 * BIND_GROUP_BYTES, () => BIND_GROUP_BYTES);

  constructor(private readonly device: GPUDevice) {}

  /** `label` is what a GPU profiler shows. */
  compile({ code, words: given, storages, isWritten, groups }: Dispatch, label: string): Kernel {
    const { device } = this;
    const layout = this.layoutFor(isWritten);
    const pipeline = this.pipelines.obtain(code, () => {
      const module = device.createShaderModule({ code });
      return device.createComputePipeline({ label, layout: layout.ofPipeline, compute: { module } });
    });
    const words = new Int32Array(roundUp(given.length, ALIGNMENT_WORDS));
    words.set(given);
    const rows = Math.ceil(groups / MOST_GROUPS_ACROSS);
    return { pipeline, layout, words, storages, columns: Math.ceil(groups / rows), rows };
  }

  /** Binds a kernel's storages, and the buffer in which its arguments are. Their offset is given with each dispatch. */
  bind({ layout, words, storages }: Kernel, args: Region, regions: readonly Region[]): Bindings {
    let key = `${layout.key} ${args.allocation.id} ${words.length}`;
    for (const [i, { allocation, start }] of regions.entries()) key += ` ${allocation.id}+${start}+${storages[i].size}`;
    return this.bindings.obtain(key, () => {
      const resources = [
        { buffer: args.allocation.buffer, size: words.byteLength },
        ...regions.map(({ allocation: { buffer, bytes }, start }, i) => ({
          buffer,
          offset: start,
          size: start === 0 ? bytes : bufferBytesOf(storages[i]),
        })),
      ];
      const entries = resources.map((resource, binding) => ({ binding, resource }));
      return {
        group: this.device.createBindGroup({ layout: layout.ofGroup, entries }),
        allocations: [args, ...regions].map(({ allocation }) => allocation),
      };
    });
  }

  private layoutFor(isWritten: readonly boolean[]): Layout {
    const key = isWritten.map(Number).join("");
    let layout = this.layouts.get(key);
    if (layout) return layout;
    const buffers: GPUBufferBindingLayout[] = [
      { type: "uniform", hasDynamicOffset: true },
      ...isWritten.map((writes) => ({ type: writes ? "storage" : "read-only-storage" }) as const),
    ];
    const entries = buffers.map((buffer, binding) => ({ binding, buffer, visibility: COMPUTE_STAGE }));
    const ofGroup = this.device.createBindGroupLayout({ entries });
    layout = { key, ofGroup, ofPipeline: this.device.createPipelineLayout({ bindGroupLayouts: [ofGroup] }) };
    this.layouts.set(key, layout);
    return layout;
  }
}
