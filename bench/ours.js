import * as pb from "pullback";
import { serve } from "./serve.js";
import { WORKLOADS } from "./workloads.js";

const { engine, threads, vectorBits } = pb.info();
const device = process.argv[2];
if (device) await pb.useWebGpu();
const meter = device && (await import("./gpu-meter.js"));

await serve(
  `Pullback on ${device ?? `${engine}, ${vectorBits}-bit vectors, ${threads} threads`}`,
  async (workload, options) => {
    pb.configure({ threads: options.threads ?? threads });
    const run = await WORKLOADS[workload]({ ...options, device });
    return meter ? meter.metered(() => run().read()) : () => run().data[0];
  },
);
