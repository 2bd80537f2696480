import { checkFlag, checkOptions } from "../core/checks.js";
import { setAccelerator } from "../dispatch/devices.js";

let starting: Promise<void> | null = null;

/**
 * Enables the device "webgpu", and loads its code. In Node it needs the package `webgpu`. After the device has been
 * lost, calling it again starts a new one, though the old one's tensors stay lost.
 * @example await pb.useWebGpu(); const x = pb.randn([4, 4], { device: "webgpu" });
 */
export async function useWebGpu(options?: {
  powerPreference?: "low-power" | "high-performance";
  /** With `false`, kernels use only what every device has: no subgroups and no `shader-f16`. */
  optionalFeatures?: boolean;
}): Promise<void> {
  const given = checkOptions("useWebGpu", options, ["powerPreference", "optionalFeatures"]);
  const request = {
    powerPreference: given.powerPreference ?? "high-performance",
    optionalFeatures: checkFlag("useWebGpu", "optionalFeatures", given.optionalFeatures, true),
  };
  const forget = (): void => {
    starting = null;
  };
  starting ??= import("./start.js").then(async ({ startWebGpu }) => setAccelerator(await startWebGpu(request, forget)));
  starting.catch(forget);
  return starting;
}
