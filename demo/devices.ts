import * as pb from "pullback";

/** Makes a device ready, and returns a description of it. */
export async function startDevice(device: pb.Device): Promise<string> {
  if (device === "cpu") {
    const { engine, threads } = pb.info();
    return `${engine}, ${threads} thread${threads > 1 ? "s" : ""}`;
  }
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error("This browser has no WebGPU.");
  await pb.useWebGpu();
  return adapter.info.isFallbackAdapter ? "WebGPU, in software" : "WebGPU";
}
