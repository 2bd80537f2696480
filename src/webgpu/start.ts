import { misuse, reasonOf } from "../core/errors.js";
import { builtin, requireOptional } from "../core/platform.js";
import type { Accelerator } from "../dispatch/devices.js";
import type { Effect } from "../primitives/effects.js";
import { abilitiesOf, OPTIONAL_FEATURES } from "./abilities.js";
import { EagerRunner } from "./eager.js";
import { Gpu } from "./gpu.js";
import { kernelOf } from "./kernels/index.js";
import { Program } from "./program.js";
import { Slots } from "./slots.js";
import { arrayTypeOf, Transfers } from "./transfers.js";

/** Node's binding shuts down once this is collected, even while a device is in use. */
let entryPoint: GPU | undefined;

/** Shaders then clear their shared memory in a loop. Left to a software driver, that takes seconds to compile. */
const DAWN_FLAGS = ["disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension"];

function findEntryPoint(): GPU {
  if (globalThis.navigator?.gpu) return navigator.gpu;
  if (!builtin("module")) throw misuse("useWebGpu")`this browser has no WebGPU, or the page is not served over HTTPS`;
  try {
    return requireOptional<{ create(flags: string[]): GPU }>("webgpu").create(DAWN_FLAGS);
  } catch (error) {
    throw misuse("useWebGpu")`in Node it needs the package webgpu (npm install webgpu), which did not load:
      ${reasonOf(error)}`;
  }
}

/** How a device is chosen. */
export interface Request {
  readonly powerPreference: GPUPowerPreference;
  readonly optionalFeatures: boolean;
}

/** A device with the largest buffers that the adapter allows. */
async function requestDevice({ powerPreference, optionalFeatures }: Request): Promise<GPUDevice> {
  entryPoint ??= findEntryPoint();
  try {
    const adapter = await entryPoint.requestAdapter({ powerPreference });
    if (!adapter) throw new Error("no adapter was found, so there is no usable GPU or driver");
    const { maxBufferSize, maxStorageBufferBindingSize, maxStorageBuffersPerShaderStage } = adapter.limits;
    const bindings = optionalFeatures ? { maxStorageBuffersPerShaderStage } : {};
    return await adapter.requestDevice({
      requiredFeatures: OPTIONAL_FEATURES.filter((feature) => optionalFeatures && adapter.features?.has(feature)),
      requiredLimits: { maxBufferSize, maxStorageBufferBindingSize, ...bindings },
    });
  } catch (error) {
    throw misuse("useWebGpu")`${(error as Error).message}`;
  }
}

/** Starts a device. */
export async function startWebGpu(request: Request, onLost: () => void): Promise<Accelerator> {
  const device = await requestDevice(request);
  const gpu = new Gpu(device, await abilitiesOf(device), onLost);
  const [transfers, eager] = [new Transfers(gpu), new EagerRunner(gpu)];
  const slotsOf = new WeakMap<object, Slots>();
  return {
    allocate: (storage) => gpu.buffers.allocate(storage),
    write: (storage, values) => transfers.write(storage, values),
    read: (storage, start, count) => transfers.read(storage, start, count),
    supports: (call) => kernelOf(call) !== null,
    run(call) {
      if (call.primitive.name !== "effect") return eager.run(call);
      const { dtype, compute, subject } = call.params as Effect;
      transfers.write(call.outputs[0].storage, new (arrayTypeOf(dtype))(Array.from(compute(subject))));
    },
    prepare(graph) {
      const slots = slotsOf.get(graph.memory) ?? new Slots(gpu.buffers);
      slotsOf.set(graph.memory, slots);
      return new Program(gpu, graph, slots);
    },
  };
}
