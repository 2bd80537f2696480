import type { Koffi } from "../../core/koffi.js";
import type { OperatingSystem, SystemCall } from "./system.js";

const [MEM_COMMIT, MEM_RESERVE, MEM_RELEASE] = [0x1000, 0x2000, 0x8000];
const [PAGE_READWRITE, PAGE_EXECUTE_READ] = [0x04, 0x20];
const CURRENT_PROCESS = -1;
const RELATION_PROCESSOR_CORE = 0;

/** Windows. koffi calls on a stack that is committed whole, so a kernel need not probe its pages. */
export function windows(koffi: Koffi): OperatingSystem {
  const kernel32 = koffi.load("kernel32.dll");
  const allocate: SystemCall = kernel32.func("intptr_t VirtualAlloc(intptr_t, size_t, uint32_t, uint32_t)");
  const protect: SystemCall = kernel32.func("int VirtualProtect(intptr_t, size_t, uint32_t, void *)");
  const free = kernel32.func("int VirtualFree(intptr_t, size_t, uint32_t)");
  const flush: SystemCall = kernel32.func("int FlushInstructionCache(intptr_t, intptr_t, size_t)");
  const copy = kernel32.func("void RtlMoveMemory(intptr_t, const void *, size_t)");
  return {
    convention: "windows",
    yieldFunction: { library: "kernel32.dll", symbol: "SwitchToThread" },
    write(code) {
      const address = allocate(0, code.length, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
      if (address !== 0) copy(address, code, code.length);
      return address;
    },
    seal: (address, length) =>
      protect(address, length, PAGE_EXECUTE_READ, new Uint32Array(1)) !== 0 &&
      flush(CURRENT_PROCESS, address, length) !== 0,
    free: (address) => free(address, 0, MEM_RELEASE),
    physicalCores() {
      const describe: SystemCall = kernel32.func("int GetLogicalProcessorInformationEx(int, void *, void *)");
      const length = new Uint32Array(1);
      describe(RELATION_PROCESSOR_CORE, null, length);
      const records = new Uint32Array(Math.ceil(length[0] / 4));
      if (describe(RELATION_PROCESSOR_CORE, records, length) === 0) return 0;
      // There is a record for each core, and its second word is its size.
      let cores = 0;
      for (let at = 0; records[at + 1] > 0; at += records[at + 1] / 4) cores++;
      return cores;
    },
  };
}
