// x64 machine code against a disassembler.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Assembler } from "../../src/engines/x64/assembler.js";
import { GENERAL, type GeneralMnemonic, type Mnemonic, VECTOR } from "../../src/engines/x64/mnemonics.js";
import { describeWith, OBJDUMP, scratchFolder } from "../support/system.js";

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
        const line = new RegExp(`^ *(${starts.join("|")}):\\t.*\\t(\\S+ )?${spelling}\\b(?!.*bad)`, "m");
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
    const matrixForms = [
      [0, 0],
      [0, { base: 1, offset: 0, index: 0 }],
    ] as const;
    check(VECTOR, [
      ...shapes.flatMap(([bytes, width]) =>
        places.map((place) => (name: Mnemonic) => written(bytes, (code) => code.vector(name, 2, 0, place, { width }))),
      ),
      ...matrixForms.map(
        ([register, place]) =>
          (name: Mnemonic) =>
            written(64, (code) => code.vector(name, register, 0, place)),
      ),
      (name: Mnemonic) =>
        written(64, (code) => code.vector(name, 2, 0, { base: 1, offset: 0, index: 4 }, { mask: "keep" })),
    ]);
    expect(wrong).toEqual([]);
  });
});
