// Machine code against a disassembler, and kernels against buffers that lie right beside pages that do not exist.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import * as pb from "pullback";
import { describe, expect, test, vi } from "vitest";
import { DTYPES } from "../../src/core/dtype.js";
import { Assembler } from "../../src/engines/x64/assembler.js";
import { GENERAL, type GeneralMnemonic, type Mnemonic, VECTOR } from "../../src/engines/x64/mnemonics.js";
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
        code.vector("vfmadd231pd", a, b, c);
        code.vector("vaddps", a, b, address, { touches: bytes });
      }
    });
    const expected = cases.flatMap(({ text, registers }) => {
      const [a, b, c] = registers.map((register) => `%${bank}${register}`);
      return [`vfmadd231pd ${c},${b},${a}`, `vaddps ${text},${b},${a}`];
    });
    expect(written).toEqual(expected);
  });

  test("encodes each instruction as its mnemonic says", () => {
    const SPACING = 32;
    const wrong: string[] = [];
    const check = <Name extends string>(table: Record<Name, string>, forms: ((name: Name) => Assembler)[]) => {
      const names = Object.keys(table) as Name[];
      // Padding absorbs an immediate, or the rest of a form that the instruction does not have.
      const bytes = new Uint8Array(SPACING * names.length * forms.length).fill(0x90);
      for (const [i, code] of names.flatMap((name) => forms.map((form) => form(name))).entries()) {
        bytes.set(code.finish(), SPACING * i);
      }
      writeFileSync(path, bytes);
      const listing = execFileSync(OBJDUMP!, ["-D", "-b", "binary", "-mi386:x86-64", "-Mintel", path], {
        encoding: "utf8",
        maxBuffer: 2 ** 26,
      });
      for (const [i, name] of names.entries()) {
        const starts = forms.map((_, form) => (SPACING * (i * forms.length + form)).toString(16));
        const spelling = name.split(" ")[0].replace("vround", "v(round|rndscale)");
        const line = new RegExp(`^ *(${starts.join("|")}):\\t.*\\t(\\S+ )?${spelling} (?!.*bad)`, "m");
        if (!line.test(listing)) wrong.push(name);
      }
    };
    const written = (bytes: number, write: (code: Assembler) => void) => {
      const code = new Assembler(bytes);
      write(code);
      return code;
    };
    const places = [1, { base: 1, offset: 0 }];
    check(
      GENERAL,
      places.map((place) => (name: GeneralMnemonic) => written(32, (code) => code.general(name, 2, place))),
    );
    const shapes = [
      [32, 16],
      [32, undefined],
      [64, undefined],
    ] as const;
    check(
      VECTOR,
      shapes.flatMap(([bytes, width]) =>
        places.map((place) => (name: Mnemonic) => written(bytes, (code) => code.vector(name, 2, 0, place, { width }))),
      ),
    );
    expect(wrong).toEqual([]);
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
