// Linux and macOS, which map memory alike.
import type { Koffi } from "../../core/koffi.js";
import type { ArmFeature, OperatingSystem, SystemCall } from "./system.js";

const [PROT_READ, PROT_WRITE, PROT_EXEC] = [1, 2, 4];
const MAP_PRIVATE_ANONYMOUS = { linux: 0x22, darwin: 0x1002 };
const MADV_HUGEPAGE = 14;
/** A multiple of every page size. */
const LARGEST_PAGE = 65_536;

const [SYS_ARCH_PRCTL, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA] = [158, 0x1023, 18];

const [AT_HWCAP, AT_HWCAP2] = [16, 26];
/** Where Linux reports each feature. */
const HWCAP_BITS: Record<ArmFeature, [entry: number, bit: number]> = {
  DotProd: [AT_HWCAP, 20],
  I8MM: [AT_HWCAP2, 13],
  BF16: [AT_HWCAP2, 14],
};

function posix(koffi: Koffi, mapFlags: number, flushCode: (address: number, length: number) => void): OperatingSystem {
  const libc = koffi.load(null);
  const mmap: SystemCall = libc.func("intptr_t mmap(intptr_t, size_t, int, int, int, int64_t)");
  const mprotect: SystemCall = libc.func("int mprotect(intptr_t, size_t, int)");
  const memcpy = libc.func("void memcpy(intptr_t, const void *, size_t)");
  return {
    convention: "standard",
    yieldFunction: { library: null, symbol: "sched_yield" },
    write(code) {
      const address = mmap(0, code.length, PROT_READ | PROT_WRITE, mapFlags, -1, 0);
      if (address === -1) return 0;
      memcpy(address, code, code.length);
      return address;
    },
    seal(address, length) {
      if (mprotect(address, length, PROT_READ | PROT_EXEC) !== 0) return false;
      flushCode(address, length);
      return true;
    },
    free: libc.func("int munmap(intptr_t, size_t)"),
  };
}

/** Linux, with glibc or musl. */
export function linux(koffi: Koffi, processor: string): OperatingSystem {
  const libc = koffi.load(null);
  const madvise = libc.func("int madvise(intptr_t, size_t, int)");
  // An x64 processor keeps its instruction cache up to date by itself.
  const clearCache =
    processor === "arm64" ? koffi.load("libgcc_s.so.1").func("void __clear_cache(intptr_t, intptr_t)") : null;
  return {
    ...posix(koffi, MAP_PRIVATE_ANONYMOUS.linux, (address, length) => clearCache?.(address, address + length)),
    // The first touch of a small page costs several times what filling it does. NumPy gives the same hint.
    adviseLarge(address, length) {
      const skipped = LARGEST_PAGE - (address % LARGEST_PAGE);
      madvise(address + skipped, length - skipped, MADV_HUGEPAGE);
    },
    permitAmx: () =>
      libc.func("long syscall(long, long, long)")(SYS_ARCH_PRCTL, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) === 0,
    hasArmFeature(feature) {
      const [entry, bit] = HWCAP_BITS[feature];
      return ((libc.func("uint32_t getauxval(unsigned long)")(entry) >>> bit) & 1) === 1;
    },
  };
}

/** macOS. Pages are not mapped with MAP_JIT, under which each thread would have to switch their protection. */
export function macOs(koffi: Koffi): OperatingSystem {
  const libc = koffi.load(null);
  const sysctl: SystemCall = libc.func("int sysctlbyname(const char *, void *, void *, intptr_t, size_t)");
  const setting = (name: string): number => {
    const value = new Int32Array(1);
    return sysctl(name, value, BigUint64Array.of(4n), 0, 0) === 0 ? value[0] : 0;
  };
  return {
    ...posix(koffi, MAP_PRIVATE_ANONYMOUS.darwin, libc.func("void sys_icache_invalidate(intptr_t, size_t)")),
    hasArmFeature: (feature) => setting(`hw.optional.arm.FEAT_${feature}`) === 1,
    // Level 0 is the performance cores. A launch would wait for the share of an efficiency core.
    physicalCores: () => setting("hw.perflevel0.physicalcpu") || setting("hw.physicalcpu"),
  };
}
