// arm64 machine code against a disassembler, and against LLVM's models of processors. None of it is run here.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as pb from "pullback";
import { expect, test } from "vitest";
import { Assembler, SP, XZR } from "../../src/engines/arm64/assembler.js";
import * as A64 from "../../src/engines/arm64/mnemonics.js";
import { arm64Target } from "../../src/engines/arm64/target.js";
import { translate } from "../../src/engines/arm64/translate.js";
import { Label } from "../../src/engines/native/assembly.js";
import { currentEngine } from "../../src/engines/select.js";
import type { KernelSource } from "../../src/language/ir.js";
import { ARM_OBJDUMP, describeWith, LLVM_MCA, scratchFolder } from "../support/system.js";

const path = join(scratchFolder(), "code.bin");

/** A line for each word. Aliases such as `mov` are left as the instructions that they stand for. */
function disassemble(code: Uint8Array): string[] {
  writeFileSync(path, code);
  const flags = ["-Dz", "-bbinary", "-maarch64", "-Mno-aliases", "--no-show-raw-insn"];
  const listing = execFileSync(ARM_OBJDUMP!, [...flags, path], { encoding: "utf8", maxBuffer: 2 ** 26 });
  return [...listing.matchAll(/:\t([^/\n]*)/g)].map((match) => match[1].replace(/\s+/g, " ").trim());
}

/** What to emit, and the lines that it should give. */
type Case = [emit: (code: Assembler) => void, ...lines: string[]];

const keysOf = <T extends object>(table: T) => Object.keys(table) as (keyof T & string)[];
const WIDER: Record<string, string> = { "8b": "8h", "16b": "8h", "4h": "4s", "8h": "4s", "2s": "2d", "4s": "2d" };
const SIZES = [1, 2, 4, 8] as const;
const [LETTERS, FULL] = [
  { 1: "b", 2: "h", 4: "s", 8: "d" },
  { 1: "16b", 2: "8h", 4: "4s", 8: "2d" },
] as const;
const UNARY = /^(f?neg|fabs|fsqrt|frint.|scvtf|fcvtzs)$/;
/** The mnemonics of the upper half end in 2. */
const half = (name: string, arrangement: string) =>
  Object.values<string>(FULL).includes(arrangement) ? `${name}2` : name;

function vectorCases(d: number, n: number, m: number): Case[] {
  const v = (register: number, arrangement: string) => `v${register}.${arrangement}`;
  const alike = (arrangement: string, ...registers: number[]) => registers.map((r) => v(r, arrangement)).join(", ");
  const onLanes = (name: Parameters<Assembler["vector"]>[0], a: A64.Arrangement): Case => {
    const unary = (text: string): Case => [(code) => code.vector(name, a, d, n), text];
    const binary = (text: string): Case => [(code) => code.vector(name, a, d, n, m), text];
    if (UNARY.test(name)) return unary(`${name} ${alike(a, d, n)}`);
    if (name === "addv") return unary(`addv ${a.at(-1)}${d}, ${v(n, a)}`);
    if (name === "saddlp") return unary(`saddlp v${d}.${Number.parseInt(a, 10) / 2}${WIDER[a].at(-1)}, ${v(n, a)}`);
    if (name === "xtn") return unary(`${half(name, a)} ${v(d, a)}, ${v(n, WIDER[a])}`);
    if (name.endsWith("mull")) return binary(`${half(name, a)} ${v(d, WIDER[a])}, ${alike(a, n, m)}`);
    return binary(`${name} ${alike(a, d, n, m)}`);
  };
  const arrangementsOf = (name: string): A64.Arrangement[] => [
    ...(["8b", "16b", "4h", "8h", "4s"] as const),
    ...(name === "addv" ? [] : (["2s"] as const)),
    ...(/^(mul|sm..|addv|saddlp|xtn|.mull)$/.test(name) ? [] : (["2d"] as const)),
  ];
  const bytes = alike("16b", d, n, m);
  const whole: Record<keyof typeof A64.WHOLE, string> = {
    ...{ and: bytes, orr: bytes, eor: bytes, bsl: bytes, bit: bytes },
    ...{ not: alike("16b", d, n), cnt: alike("16b", d, n), movi: `v${d}.2d, #0x0` },
    ...{ sdot: `v${d}.4s, ${alike("16b", n, m)}`, usdot: `v${d}.4s, ${alike("16b", n, m)}` },
    bfdot: `v${d}.4s, ${alike("8h", n, m)}`,
    tbl: `v${d}.16b, {v${n}.16b}, v${m}.16b`,
  };
  return [
    ...keysOf(A64.ON_INTS).flatMap((name) => arrangementsOf(name).map((a) => onLanes(name, a))),
    ...(["4s", "2d"] as const).flatMap((a): Case[] => [
      ...keysOf(A64.ON_FLOATS).map((name) => onLanes(name, a)),
      ...keysOf(A64.BY_ELEMENT).flatMap((name) =>
        [0, 1, 2, 3]
          .slice(0, Number(a[0]))
          .map(
            (lane): Case => [
              (code) => code.byElement(name, a, d, n, m, lane),
              `${name} ${alike(a, d, n)}, v${m}.${a[1]}[${lane}]`,
            ],
          ),
      ),
      [(code) => code.convert("fcvtl", a, d, n), `fcvtl ${v(d, a)}, ${v(n, a === "4s" ? "4h" : "2s")}`],
      [(code) => code.convert("fcvtn", a, d, n), `fcvtn ${v(d, a === "4s" ? "4h" : "2s")}, ${v(n, a)}`],
      ...(["shl", "sshr", "ushr"] as const).flatMap((name) =>
        [1, 23, a === "4s" ? 31 : 63].map(
          (bits): Case => [(code) => code.shift(name, a, d, n, bits), `${name} ${alike(a, d, n)}, #${bits}`],
        ),
      ),
    ]),
    [(code) => code.convert("fcvtxn", "2d", d, n), `fcvtxn v${d}.2s, v${n}.2d`],
    ...(["sshll", "ushll"] as const).flatMap((name) =>
      (["8b", "4h", "2s"] as const).map(
        (a): Case => [(code) => code.shift(name, a, d, n, 0), `${name} ${v(d, WIDER[a])}, ${v(n, a)}, #0`],
      ),
    ),
    ...keysOf(whole).map((name): Case => {
      const operands = [n, m].slice(0, whole[name].split("v").length - 2);
      return [(code) => code.whole(name, d, ...operands), `${name} ${whole[name]}`];
    }),
  ];
}

function laneCases(d: number, n: number, m: number): Case[] {
  return SIZES.flatMap((size) =>
    Array.from({ length: 16 / size }, (_, lane): Case[] => {
      const element = `{v${d}.${LETTERS[size]}}[${lane}], [x${n}]`;
      const source = `v${n}.${LETTERS[size]}[${lane}]`;
      return [
        ...keysOf(A64.LANE_ACCESS).flatMap((name): Case[] => [
          [(code) => code.accessLane(name, size, d, lane, n), `${name} ${element}`],
          [(code) => code.accessLane(name, size, d, lane, n, m), `${name} ${element}, x${m}`],
          [(code) => code.accessLane(name, size, d, lane, n, "size"), `${name} ${element}, #${size}`],
        ]),
        [(code) => code.withLane("dup", size, d, n, lane), `dup v${d}.${FULL[size]}, ${source}`],
        [(code) => code.withLane("dup general", size, d, n), `dup v${d}.${FULL[size]}, ${size === 8 ? "x" : "w"}${n}`],
        ...(size === 8 ? [] : [[(code) => code.withLane("smov", size, d, n, lane), `smov x${d}, ${source}`] as Case]),
      ];
    }).flat(),
  );
}

function accessCases(d: number, n: number): Case[] {
  return keysOf(A64.ACCESS).flatMap((mnemonic): Case[] => {
    const [name, bank = name.startsWith("ldrs") ? "x" : "w"] = mnemonic.split(" ");
    const [register, operand] = name === "prfm" ? [0, "pldl1keep"] : [d, `${bank}${d}`];
    const bytes = { b: 1, h: 2, w: 4, s: 4, x: 8, d: 8, m: 8, q: 16 }[mnemonic.at(-1)!]!;
    const unscaled = name === "prfm" ? "prfum" : `${name.slice(0, 2)}u${name.slice(2)}`;
    const at =
      (offset: number, base = n) =>
      (code: Assembler) =>
        code.access(mnemonic, register, { base, offset });
    return [
      [at(0, SP), `${name} ${operand}, [sp]`],
      [at(4095 * bytes), `${name} ${operand}, [x${n}, #${4095 * bytes}]`],
      [at(-256), `${unscaled} ${operand}, [x${n}, #-256]`],
      [at(-257), "movn x17, #0x100", `${name} ${operand}, [x${n}, x17]`],
      [at(0x10010, SP), "movz x17, #0x10", "movk x17, #0x1, lsl #16", `${name} ${operand}, [sp, x17]`],
    ];
  });
}

function generalCases(d: number, n: number, m: number): Case[] {
  const [two, three] = [`x${d}, x${n}`, `x${d}, x${n}, x${m}`];
  return [
    ...(["add", "sub", "subs", "and", "orr", "eor", "udiv"] as const).map(
      (name): Case => [(code) => code.general(name, d, n, m), `${name} ${three}`],
    ),
    [(code) => code.general("add", d, XZR, m, 3), `add x${d}, xzr, x${m}, lsl #3`],
    [(code) => code.general("mul", d, n, m), `madd ${three}, xzr`],
    [(code) => code.general("msub", d, n, m, 7), `msub ${three}, x7`],
    [(code) => code.conditional("csel", d, n, m, "less"), `csel ${three}, lt`],
    [(code) => code.conditional("csinc", d, n, m, "equal"), `csinc ${three}, eq`],
    ...(["sbfm", "ubfm"] as const).map(
      (name): Case => [(code) => code.bitField(name, d, n, 61, 2), `${name} ${two}, #61, #2`],
    ),
    [(code) => code.addNumber(d, n, 0), `add ${two}, #0x0`],
    [(code) => code.addNumber(d, n, 0xfff), `add ${two}, #0xfff`],
    [(code) => code.addNumber(SP, SP, -0x12340), "sub sp, sp, #0x12, lsl #12", "sub sp, sp, #0x340"],
    [(code) => code.addNumber(d, n, 2 ** 24), "movz x17, #0x0", "movk x17, #0x100, lsl #16", `add ${two}, x17`],
    [(code) => code.compareNumber(n, 0xfff), `subs xzr, x${n}, #0xfff`],
    [(code) => code.compareNumber(n, -1), "movn x17, #0x0", `subs xzr, x${n}, x17`],
    [
      (code) => code.moveNumber(d, -(2 ** 33)),
      `movn x${d}, #0xffff`,
      `movk x${d}, #0x0, lsl #16`,
      `movk x${d}, #0xfffe, lsl #32`,
    ],
    [(code) => code.move(d, n), `orr x${d}, xzr, x${n}`],
    [(code) => code.control("br", n), `br x${n}`],
    [(code) => code.control("ret"), "ret"],
    [(code) => code.control("isb"), "isb"],
  ];
}

describeWith("objdump for aarch64", ARM_OBJDUMP, "the arm64 assembler", () => {
  // Between them, the registers set and clear each bit of each field.
  test.each([vectorCases, laneCases, accessCases, generalCases].map((cases) => [cases.name, cases] as const))(
    "encodes the %s",
    (_, casesOf) => {
      const cases = [casesOf(21, 10, 30), casesOf(10, 21, 1)].flat();
      const code = new Assembler();
      for (const [emit] of cases) emit(code);
      expect(disassemble(code.finish())).toEqual(cases.flatMap(([, ...lines]) => lines));
    },
  );

  test("reaches labels behind and ahead, and refuses one that is too far", () => {
    const [code, start, pool] = [new Assembler(), new Label(), new Label()];
    code.mark(start);
    code.moveVector(29, { base: pool, offset: 16 });
    code.jump(pool);
    for (const comparison of keysOf(A64.CONDITIONS)) code.jump(start, comparison);
    code.jump(start);
    code.mark(pool);
    const jumps = ["eq", "ne", "ge", "lt", "gt", "le"].map((condition) => `b.${condition} 0x0`);
    expect(disassemble(code.finish())).toEqual(["ldr q29, 0x34", "b 0x24", ...jumps, "b 0x0"]);
    code.mark(new Label(), 2 ** 21);
    code.jump(start, "less");
    expect(() => code.finish()).toThrow("too long");
  });
});

describeWith("llvm-mca", ARM_OBJDUMP && LLVM_MCA, "the float32 matmul tile for NEON", () => {
  let loop: string[];
  const countFused = (lines: string[]) => lines.filter((line) => line.startsWith("fmla")).length;

  /** Of the loops without a loop inside them, the one with the most multiply-adds in a 1024³ product. */
  function innermostLoop(): string[] {
    const [target, kernels, x] = [arm64Target([]), new Set<Uint8Array>(), pb.ones([1024, 1024])];
    pb.configure({ engine: "wasm" });
    Object.assign(currentEngine(), {
      target,
      translate: (source: KernelSource) => kernels.add(translate(source, target)),
      run() {},
      runAll() {},
    });
    x.matmul(x);
    const loops = [...kernels]
      .map(disassemble)
      .flatMap((lines) =>
        lines.map((line, end) => lines.slice(Number(line.match(/^b\.\w+ (\w+)/)?.[1] ?? Infinity) / 4, end + 1)),
      );
    const straight = loops.filter((loop) => loop.filter((line) => /^b[ .]/.test(line)).length === 1);
    return straight.reduce((a, b) => (countFused(b) > countFused(a) ? b : a));
  }

  test.each([
    ["neoverse-n1", 2],
    ["neoverse-v2", 4],
  ])("keeps the pipes of the model of %s busy", (processor, pipes) => {
    loop ??= innermostLoop();
    const flags = ["-mtriple=aarch64", `-mcpu=${processor}`, "-iterations=200", "--all-views=false", "--summary-view"];
    const report = execFileSync(LLVM_MCA!, flags, { input: loop.join("\n"), encoding: "utf8" });
    const share = (200 * countFused(loop)) / pipes / Number(report.match(/Total Cycles: *(\d+)/)![1]);
    console.log(
      `${processor}: ${(100 * share).toFixed(1)}% of the peak rate, with ${countFused(loop)} multiply-adds in ${loop.length} instructions`,
    );
    expect(share).toBeGreaterThanOrEqual(0.85);
  });
});
