// Machine code against a disassembler, and kernels against buffers that lie right beside pages that do not exist.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import * as pb from "pullback";
import { describe, expect, test, vi } from "vitest";
import { DTYPES } from "../../src/core/dtype.js";
import { Assembler } from "../../src/engines/x64/assembler.js";
import { fuzz } from "../fuzz/programs.js";
import { describeWith, OBJDUMP, scratchFolder } from "../support/system.js";
import { ENGINES } from "../support/tensors.js";
import { runEveryKernel } from "./workouts.js";

const guard = vi.hoisted(() => ({ allocate: null as null | ((dtype: any, size: number) => any) }));

vi.mock("../../src/core/storage.js", async (original) => {
  const real = await original<typeof import("../../src/core/storage.js")>();
  return { ...real, allocateArray: (dtype: any, size: number) => (guard.allocate ?? real.allocateArray)(dtype, size) };
});

describeWith("objdump", OBJDUMP, "the assembler", () => {
  const path = join(scratchFolder(), "code.bin");
  const disassemble = (vectorBytes: number, write: (code: Assembler) => void) => {
    const code = new Assembler(vectorBytes);
    write(code);
    writeFileSync(path, code.finish());
    const listing = execFileSync(OBJDUMP!, ["-D", "-b", "binary", "-mi386:x86-64", "--no-show-raw-insn", path], {
      encoding: "utf8",
    });
    return [...listing.matchAll(/:\t(.*)/g)].map((match) =>
      match[1]
        .replace(/\s+/g, " ")
        .replace(/\b0x0\(/, "(")
        .trim(),
    );
  };
  const NAMES = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split(" ");
  const hex = (offset: number) => (offset === 0 ? "" : `${offset < 0 ? "-" : ""}0x${Math.abs(offset).toString(16)}`);
  const ADDRESSES = NAMES.flatMap((name, base) =>
    [0, 4, -64, 127, 128, 8128, 8192, -8256].flatMap((offset) => [
      { address: { base, offset }, text: `${hex(offset)}(%${name})` },
      { address: { base, offset, index: 9, scale: 4 }, text: `${hex(offset)}(%${name},%r9,4)` },
    ]),
  );

  test("encodes every general register and form of address", () => {
    const written = disassemble(32, (code) => ADDRESSES.forEach(({ address }, i) => void code.move(i % 16, address)));
    expect(written).toEqual(ADDRESSES.map(({ text }, i) => `mov ${text},%${NAMES[i % 16]}`));
  });

  test.each([
    [32, 16, "ymm"],
    [64, 32, "zmm"],
  ])("encodes every register of %i bytes in every place", (bytes, count, bank) => {
    const cases = ADDRESSES.map((entry, i) => ({
      ...entry,
      registers: [i % count, (5 * i + 3) % count, (11 * i + 7) % count],
    }));
    const written = disassemble(bytes, (code) => {
      for (const {
        address,
        registers: [a, b, c],
      } of cases) {
        code.vector([1, 2, 0xb8, 1], a, b, c);
        code.vector([0, 1, 0x58], a, b, address, { touches: bytes });
      }
    });
    const expected = cases.flatMap(({ text, registers }) => {
      const [a, b, c] = registers.map((register) => `%${bank}${register}`);
      return [`vfmadd231pd ${c},${b},${a}`, `vaddps ${text},${b},${a}`];
    });
    expect(written).toEqual(expected);
  });
});

describe.runIf(ENGINES.includes("x64") && process.platform === "linux")("kernels beside guard pages", () => {
  const PAGE = 4096;

  // A stray access kills the process, which fails the file.
  test.each(["after", "before"])("touch nothing %s a buffer", (side) => {
    const koffi = createRequire(import.meta.url)("koffi");
    const libc = koffi.load(null);
    const [mmap, mprotect] = [
      libc.func("intptr_t mmap(intptr_t, size_t, int, int, int, int64_t)"),
      libc.func("int mprotect(intptr_t, size_t, int)"),
    ];
    let [next, guarded] = [mmap(0, 2 ** 33, 0, 0x4022, -1, 0) + PAGE, 0];
    guard.allocate = (dtype: pb.DType, size: number) => {
      const bytes = size * DTYPES[dtype].itemsize;
      const [start, length] = [next, PAGE * Math.ceil((bytes + 1) / PAGE)];
      expect(mprotect(start, length, 3)).toBe(0);
      [next, guarded] = [start + length + PAGE, guarded + 1];
      return new DTYPES[dtype].Array(
        koffi.view(BigInt(start), length),
        side === "after" ? length - bytes : 0,
        size * DTYPES[dtype].width,
      );
    };
    try {
      pb.configure({ engine: "x64" });
      runEveryKernel();
      expect(fuzz(side === "after" ? 500_000 : 600_000, 60)).toEqual([]);
    } finally {
      guard.allocate = null;
    }
    expect(guarded).toBeGreaterThan(3000);
  });
});
