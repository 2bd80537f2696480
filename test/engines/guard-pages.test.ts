// Every launch runs on copies of its storages that lie right beside pages that do not exist. A stray access kills the
// process, which fails the file.
import * as pb from "pullback";
import { describe, expect, test } from "vitest";
import { DTYPES } from "../../src/core/dtype.js";
import { loadKoffi } from "../../src/core/koffi.js";
import { Storage } from "../../src/core/storage.js";
import { relayout } from "../../src/core/view.js";
import { prepareInPlace } from "../../src/engines/in-place.js";
import { currentEngine } from "../../src/engines/select.js";
import { fuzz } from "../fuzz/programs.js";
import { ENGINES, NATIVE } from "../support/tensors.js";
import { runEveryKernel } from "./workouts.js";

/** A multiple of every page size, and the room for a storage. */
const [GUARD_BYTES, ROOM_BYTES] = [2 ** 16, 2 ** 23];

function guardedBuffer(): ArrayBuffer {
  const [koffi, whole] = [loadKoffi(), ROOM_BYTES + 2 * GUARD_BYTES];
  if (process.platform === "win32") {
    const allocate = koffi.load("kernel32.dll").func("intptr_t VirtualAlloc(intptr_t, size_t, uint32_t, uint32_t)");
    const reserved = allocate(0, whole, 0x2000, 1);
    return koffi.view(BigInt(allocate(reserved + GUARD_BYTES, ROOM_BYTES, 0x1000, 4)), ROOM_BYTES);
  }
  const libc = koffi.load(null);
  const mmap = libc.func("intptr_t mmap(intptr_t, size_t, int, int, int, int64_t)");
  const start = mmap(0, whole, 0, process.platform === "linux" ? 0x22 : 0x1002, -1, 0) + GUARD_BYTES;
  expect(libc.func("int mprotect(intptr_t, size_t, int)")(start, ROOM_BYTES, 3)).toBe(0);
  return koffi.view(BigInt(start), ROOM_BYTES);
}

const bytesOf = ({ array }: Storage) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

describe.runIf(ENGINES.includes(NATIVE))("kernels beside guard pages", () => {
  const buffers: ArrayBuffer[] = [];

  test.each(["after", "before"])("touch nothing %s a buffer", (side) => {
    pb.configure({ engine: NATIVE });
    const engine = currentEngine();
    const { run, prepare } = engine;
    let launches = 0;
    engine.run = function (launch, threads) {
      const copies = new Map<Storage, Storage>();
      const written = new Set<Storage>();
      const args = launch.args.map((arg, i) => {
        if (typeof arg === "number") return arg;
        const { storage } = arg;
        if (launch.kernel.parameters[i].kind !== "input") written.add(storage);
        if (!copies.has(storage)) {
          buffers[copies.size] ??= guardedBuffer();
          const { dtype, size, array } = storage;
          const start = side === "after" ? ROOM_BYTES - array.byteLength : 0;
          const copy = new Storage(dtype, size, new DTYPES[dtype].Array(buffers[copies.size], start, array.length));
          bytesOf(copy).set(bytesOf(storage));
          copies.set(storage, copy);
        }
        return { ...relayout(arg, arg.shape, arg.steps), storage: copies.get(storage)! };
      });
      run.call(this, { ...launch, args }, threads);
      for (const storage of written) bytesOf(storage).set(bytesOf(copies.get(storage)!));
      launches++;
    };
    engine.prepare = function (program, threads) {
      return prepareInPlace(program, (launch) => this.run(launch, threads));
    };
    try {
      runEveryKernel();
      expect(fuzz(side === "after" ? 500_000 : 600_000, 60).failures).toEqual([]);
    } finally {
      Object.assign(engine, { run, prepare });
    }
    expect(launches).toBeGreaterThan(1000);
  });
});
