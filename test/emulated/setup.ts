// Makes the x64 engine generate AVX-512 and run it in an emulator, for machines that lack those instructions.
import { afterAll, vi } from "vitest";
import { DTYPES } from "../../src/core/dtype.js";
import { localBytesOf, localSize } from "../../src/engines/locals.js";
import { X64Engine } from "../../src/engines/x64/engine.js";
import { FRAME, translate } from "../../src/engines/x64/translate.js";
import { AT, startMachine } from "./machine.js";

vi.mock("../../src/engines/x64/cpu.js", () => ({ detectTarget: () => ({ name: "avx512", vectorBytes: 64 }) }));

const machine = await startMachine();
const installed = new WeakMap<object, number>();
const padded = (bytes: number) => 64 * Math.ceil(bytes / 64);
// Bochs does not see the host's writes, so an address that has held code is never used again.
let [nextCode, kernels, launches] = [AT.code, 0, 0];

X64Engine.prototype.run = (launch) => {
  const { kernel, args } = launch;
  if (!installed.has(kernel)) {
    const code = translate(kernel, 64);
    machine.write(nextCode, code);
    installed.set(kernel, nextCode);
    nextCode += padded(code.length);
    kernels++;
  }
  const frame = new DataView(new ArrayBuffer(8 * (FRAME.arguments + args.length)));
  const setWhole = (word: number, value: number) => frame.setBigInt64(8 * word, BigInt(value), true);
  setWhole(FRAME.code, installed.get(kernel)!);
  setWhole(FRAME.locals, AT.data);
  setWhole(FRAME.localBytes, localBytesOf(launch));
  // Whole buffers travel, since the storages of a compiled step share one.
  const places = new Map<ArrayBufferLike, number>();
  let [nextData, nextLocal] = [AT.data + padded(localBytesOf(launch)), 0];
  for (const [i, arg] of args.entries()) {
    const [word, { kind }] = [FRAME.arguments + i, kernel.parameters[i]];
    if (typeof arg !== "number") {
      const { buffer, byteOffset } = arg.storage.array;
      if (!places.has(buffer)) {
        places.set(buffer, nextData);
        nextData += padded(buffer.byteLength);
      }
      setWhole(word, places.get(buffer)! + byteOffset + arg.offset * DTYPES[arg.dtype].itemsize);
    } else if (kind === "int") setWhole(word, arg);
    else if (kind === "local") {
      setWhole(word, nextLocal);
      nextLocal += localSize(launch, i);
    } else if (kernel.dtype === "float32") frame.setFloat32(8 * word, arg, true);
    else frame.setFloat64(8 * word, arg, true);
  }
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
