// The process under qemu. It installs kernels and runs them on its threads, as the arm64 engine does.
import { loadKoffi } from "../../../src/core/koffi.js";
import { arm64, FEATURES } from "../../../src/engines/arm64/architecture.js";
import { Native } from "../../../src/engines/native/native.js";
import { linux } from "../../../src/engines/native/posix.js";
import { FRAME_BYTES, GUARD_BYTES, INSTALL, mapShared, REMOVE, receive, SLOTS, send, startOf } from "./channel.js";

const koffi = loadKoffi();
const system = linux(koffi, "arm64");
const native = new Native(koffi, system, arm64.entry(system.convention));
const { address, bytes } = mapShared();
const mprotect = koffi.load(null).func("int mprotect(intptr_t, size_t, int)");
for (let slot = 0; slot <= SLOTS; slot++) {
  if (mprotect(address + startOf(slot) - GUARD_BYTES, GUARD_BYTES, 0) !== 0) throw new Error("a guard was refused");
}

const featureBits = FEATURES.reduce((bits, feature, i) => bits | (Number(system.hasArmFeature?.(feature)) << i), 0);
send(address, featureBits);

for (let request = receive(); request; request = receive()) {
  const [kind, a, b] = [request[0], request[1], request[2]];
  let answer = 0;
  if (kind === INSTALL) answer = native.install(bytes.subarray(startOf(0), startOf(0) + a)).address;
  else if (kind === REMOVE) native.remove({ address: a, length: b });
  else {
    native.run(address + startOf(0), a, b);
    native.run(address + startOf(0) + FRAME_BYTES, a, b);
  }
  send(answer);
}
