import { misuse, reasonOf } from "../core/errors.js";
import { builtin, requireOptional } from "../core/platform.js";
import type { Accelerator } from "../dispatch/devices.js";
import { Gpu } from "./gpu.js";
import { kernelOf } from "./kernels/index.js";

/** Node's binding shuts down once this is collected, even while a device is in use. */
let entryPoint: GPU | undefined;

function findEntryPoint(): GPU {
  if (globalThis.navigator?.gpu) return navigator.gpu;
  if (!builtin("module")) throw misuse("useWebGpu")`this browser has no WebGPU, or the page is not served over HTTPS`;
  try {
    return requireOptional<{ create(flags: string[]): GPU }>("webgpu").create([]);
  } catch (error) {
    throw misuse("useWebGpu")`in Node it needs the package webgpu (npm install webgpu), which did not load:
      ${reasonOf(error)}`;
  }
}

/** Starts a device with the largest buffers that the adapter allows. */
export async function startWebGpu(powerPreference: GPUPowerPreference, onLost: () => void): Promise<Accelerator> {
  entryPoint ??= findEntryPoint();
  let device: GPUDevice;
  try {
    const adapter = await entryPoint.requestAdapter({ powerPreference });
    if (!adapter) throw new Error("no adapter was found, so there is no usable GPU or driver");
    const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
    device = await adapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });
  } catch (error) {
    throw misuse("useWebGpu")`${(error as Error).message}`;
  }
  const gpu = new Gpu(device, onLost);
  return {
    allocate: (storage) => gpu.buffers.allocate(storage),
    write: (storage, values) => gpu.write(storage, values),
    read: (storage, start, count) => gpu.read(storage, start, count),
    supports: (call) => Boolean(kernelOf(call)),
    run: (call) => kernelOf(call)?.(gpu, call),
  };
}
