// What kernels may use beyond what every WebGPU device has.

/** What a device can do. */
export interface Abilities {
  /** How many neighbouring threads can exchange values in registers: 1 without subgroups. */
  readonly subgroupWidth: number;
  readonly hasF16: boolean;
  /** How many storage buffers a shader may bind. */
  readonly mostBindings: number;
}

/** The features that kernels use where the adapter has them. */
export const OPTIONAL_FEATURES: readonly GPUFeatureName[] = ["subgroups", "shader-f16"];

/** The flags of `GPUBufferUsage`, which Node's binding does not make a global. */
export const USAGE = { mapRead: 1, copySource: 4, copyTarget: 8, uniform: 64, storage: 128 } as const;

/** WGSL does not promise that a subgroup is a run of neighbouring threads, so the device is asked. */
async function areSubgroupsRuns(device: GPUDevice, width: number): Promise<boolean> {
  const code = `enable subgroups;
    @group(0) @binding(0) var<storage, read_write> strays: atomic<u32>;
    @compute @workgroup_size(256) fn main(@builtin(local_invocation_index) thread: u32) {
      for (var reach = 1u; reach < ${width}; reach *= 2) {
        atomicOr(&strays, subgroupShuffleXor(thread, reach) ^ thread ^ reach);
      }
    }`;
  const module = device.createShaderModule({ code });
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute: { module } });
  const strays = device.createBuffer({ size: 4, usage: USAGE.storage | USAGE.copySource });
  const staging = device.createBuffer({ size: 4, usage: USAGE.mapRead | USAGE.copyTarget });
  const entries = [{ binding: 0, resource: { buffer: strays } }];
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(1);
  pass.end();
  encoder.copyBufferToBuffer(strays, 0, staging, 0, 4);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(USAGE.mapRead);
  return new Uint32Array(staging.getMappedRange())[0] === 0;
}

/** What a device was granted, and has shown that it can do. */
export async function abilitiesOf(device: GPUDevice): Promise<Abilities> {
  const width = device.features.has("subgroups") ? (device.adapterInfo?.subgroupMinSize ?? 4) : 1;
  return {
    subgroupWidth: width > 1 && (await areSubgroupsRuns(device, width).catch(() => false)) ? width : 1,
    hasF16: device.features.has("shader-f16"),
    mostBindings: device.limits.maxStorageBuffersPerShaderStage,
  };
}
