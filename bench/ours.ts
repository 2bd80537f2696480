// Pullback as a contestant. With the argument "webgpu" it runs on that device.
import * as pb from "pullback";
import { serve } from "./serve.js";
import { type Settings, WORKLOADS } from "./workloads.js";

const { engine, threads, vectorBits } = pb.info();
const device = process.argv[2] === "webgpu" ? "webgpu" : undefined;
if (device) await pb.useWebGpu();
const meter = device && (await import("./gpu-meter.js"));

await serve(
  `Pullback on ${device ?? `${engine}, ${vectorBits}-bit vectors, ${threads} threads`}`,
  async (workload, options: Settings) => {
    pb.configure({ threads: options.threads ?? threads });
    const run = await WORKLOADS[workload]({ ...options, device });
    return meter ? meter.metered(() => run().read()) : () => run().data[0];
  },
);
