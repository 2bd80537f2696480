// The worker that times the benchmark's workloads.
import type * as pb from "pullback";
import { CORE_WORKLOADS, type CoreWorkload } from "../../bench/core-workloads.js";
import { SIZES } from "../../bench/sizes.js";
import { medianTime } from "../../bench/timing.js";
import { startDevice } from "../devices.js";
import { expose } from "../remote.js";

const [WARM_UP_SECONDS, SECONDS] = [0.2, 0.5];

const timer = {
  startDevice,

  /** The median milliseconds of a compiled run, until its result has been read. */
  async time<Name extends CoreWorkload>(name: Name, device: pb.Device) {
    const run = CORE_WORKLOADS[name]({ ...SIZES[name], compiled: true, device });
    const finish = device === "cpu" ? run : () => run().read();
    await medianTime(finish, WARM_UP_SECONDS);
    return medianTime(finish, SECONDS);
  },
};

/** What the page can call. */
export type Timer = typeof timer;
expose(timer);
