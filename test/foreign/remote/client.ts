// Takes the place of start.native.ts in a program for x64. Its arm64 engine builds kernels here, and has the server run
// them: under qemu, the JavaScript that builds them would take fifteen times as long. Each launch runs twice, on copies
// of its storages with a guard page before them, and on copies with one after.
import type { Storage } from "../../../src/core/storage.js";
import { FEATURES } from "../../../src/engines/arm64/architecture.js";
import { arm64Target } from "../../../src/engines/arm64/target.js";
import { translate } from "../../../src/engines/arm64/translate.js";
import type { Engine, Kernel, Launch } from "../../../src/engines/engine.js";
import { prepareInPlace } from "../../../src/engines/in-place.js";
import { writeFrame } from "../../../src/engines/native/frame.js";
import * as channel from "./channel.js";

const { startOf, endOf } = channel;
const [LOCALS_SLOT, FIRST_STORAGE_SLOT] = [1, 2];
const { bytes: shared } = channel.mapShared();
const [serverAddress, featureBits] = answerTo("its start");
const installed = new WeakMap<Kernel, number>();

const bytesOf = ({ array }: Storage) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength);

function answerTo(what: string): Float64Array {
  const answer = channel.receive();
  if (answer) return answer;
  console.error(`The arm64 process died in ${what}.`);
  process.exit(1);
}

function ask(kernel: Kernel, ...request: number[]): number {
  channel.send(...request);
  return answerTo(`the kernel ${kernel.name}`)[0];
}

function install(kernel: Kernel): number {
  const code = kernel.code as Uint8Array;
  shared.set(code, startOf(0));
  const address = ask(kernel, channel.INSTALL, code.length);
  installed.set(kernel, address);
  return address;
}

function run(launch: Launch, threads: number): void {
  const { kernel, args, blocks, parallel } = launch;
  const code = installed.get(kernel) ?? install(kernel);
  const storages = [...new Set(args.flatMap((arg) => (typeof arg === "number" ? [] : arg.storage)))];
  storages.sort((a, b) => b.array.byteLength - a.array.byteLength);
  const atStart = (storage: Storage) => startOf(FIRST_STORAGE_SLOT + storages.indexOf(storage));
  const atEnd = (storage: Storage) => endOf(FIRST_STORAGE_SLOT + storages.indexOf(storage)) - storage.array.byteLength;
  if (storages.some((storage) => atStart(storage) + storage.array.byteLength > atEnd(storage))) {
    throw new Error("a storage is too large for its slot");
  }
  for (const [i, placeOf] of [atStart, atEnd].entries()) {
    for (const storage of storages) shared.set(bytesOf(storage), placeOf(storage));
    const frame = new DataView(shared.buffer, startOf(0) + i * channel.FRAME_BYTES);
    writeFrame(
      frame,
      launch,
      code,
      serverAddress + startOf(LOCALS_SLOT),
      (storage) => serverAddress + placeOf(storage),
    );
  }
  ask(kernel, channel.RUN_TWO, blocks, parallel ? threads : 1);
  for (const [i, arg] of args.entries()) {
    if (typeof arg === "number" || kernel.parameters[i].kind === "input") continue;
    const [own, start] = [bytesOf(arg.storage), atEnd(arg.storage)];
    own.set(shared.subarray(start, start + own.length));
  }
}

function forget(kernel: Kernel): void {
  const address = installed.get(kernel);
  if (address) ask(kernel, channel.REMOVE, address, (kernel.code as Uint8Array).length);
  installed.delete(kernel);
}

/** The engine of the server. */
export function startNative(name: string): Engine {
  if (name !== "arm64") throw new Error("the processor is arm64");
  const target = arm64Target(FEATURES.filter((_, i) => (featureBits >> i) & 1));
  return {
    name,
    target,
    threads: (wanted) => wanted,
    translate: (source) => translate(source, target),
    run,
    prepare: (program, threads) => prepareInPlace(program, (launch) => run(launch, threads)),
    forget,
  };
}

/** Linux is not asked. */
export const reportedCores = (): number => 0;
