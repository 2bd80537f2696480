// Makes the x64 engine generate AVX-512 and run it in an emulator, for machines that lack those instructions.
import { afterAll, vi } from "vitest";
import { localBytesOf } from "../../src/engines/locals.js";
import { NativeEngine } from "../../src/engines/native/engine.js";
import { frameBytesOf, writeFrame } from "../../src/engines/native/frame.js";
import { AT, startMachine } from "./machine.js";

vi.mock("../../src/engines/x64/cpu.js", () => ({ detectTarget: () => ({ name: "avx512", vectorBytes: 64 }) }));

const machine = await startMachine();
const installed = new WeakMap<object, number>();
const padded = (bytes: number) => 64 * Math.ceil(bytes / 64);
// Bochs does not see the host's writes, so an address that has held code is never used again.
let [nextCode, kernels, launches] = [AT.code, 0, 0];

NativeEngine.prototype.run = (launch) => {
  const { kernel } = launch;
  if (!installed.has(kernel)) {
    const code = kernel.code as Uint8Array;
    machine.write(nextCode, code);
    installed.set(kernel, nextCode);
    nextCode += padded(code.length);
    kernels++;
  }
  const frame = new DataView(new ArrayBuffer(frameBytesOf(launch)));
  // Whole buffers travel, since the storages of a compiled step share one.
  const places = new Map<ArrayBufferLike, number>();
  let nextData = AT.data + padded(localBytesOf(launch));
  writeFrame(frame, launch, installed.get(kernel)!, AT.data, ({ array: { buffer, byteOffset } }) => {
    if (!places.has(buffer)) {
      places.set(buffer, nextData);
      nextData += padded(buffer.byteLength);
    }
    return places.get(buffer)! + byteOffset;
  });
  if (nextCode > AT.data || nextData > AT.end) throw new Error("the launch does not fit into the emulator");
  machine.write(AT.frame, frame);
  for (const [buffer, at] of places) machine.write(at, new Uint8Array(buffer));
  machine.run(launch.blocks);
  for (const [buffer, at] of places) machine.read(at, new Uint8Array(buffer));
  launches++;
};

afterAll(() => {
  machine.stop();
  console.log(`Emulated ${launches} launches of ${kernels} AVX-512 kernels.`);
});
