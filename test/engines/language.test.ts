// Each instruction of the kernel language against the interpreter: as every machine translates it, and as the builder
// expands it for a machine that lacks it.
import { readFileSync } from "node:fs";
import * as pb from "pullback";
import { describe, expect, test } from "vitest";
import { HALF } from "../../src/core/half.js";
import { range } from "../../src/core/shape.js";
import { Storage } from "../../src/core/storage.js";
import { wholeView } from "../../src/core/view.js";
import type { Engine } from "../../src/engines/engine.js";
import { jsEngine } from "../../src/engines/js/engine.js";
import { currentEngine } from "../../src/engines/select.js";
import { x64Target } from "../../src/engines/x64/target.js";
import { translate as translateX64 } from "../../src/engines/x64/translate.js";
import { KernelBuilder } from "../../src/language/builder.js";
import { type KernelSource, STORED, type Statement, type Stored, type Target } from "../../src/language/ir.js";
import { SHUFFLES, sourceLane } from "../../src/language/shuffles.js";
import type { Int, IntVector, Pointer, Vector } from "../../src/language/values.js";
import { ENGINES } from "../support/tensors.js";

type LaneType = "float32" | "float64";
type Machine = { engine: Engine; target: Target; translate: (source: KernelSource) => unknown };

const machineOf = (engine: Engine): Machine => ({
  engine,
  target: engine.target,
  translate: (s) => engine.translate(s),
});
const INTERPRETER = machineOf(jsEngine);
const ALWAYS_AT_32_BITS = ["mulInts", "shiftRight", "toFloats", "toInts"];

const MACHINES = ENGINES.filter((name) => name !== "js").flatMap((name): [string, Machine][] => {
  pb.configure({ engine: name });
  const own = machineOf(currentEngine());
  const has: Target["has"] = (op, dtype) => dtype === "float32" && ALWAYS_AT_32_BITS.includes(op);
  const machines: [string, Machine][] = [
    [name, own],
    [`${name} with every expansion`, { ...own, target: { ...own.target, has } }],
  ];
  if (name !== "x64") return machines;
  const target = x64Target({ avx512: false, vnni: false, bfloat16: false });
  return [...machines, ["plain AVX2", { ...own, target, translate: (source) => translateX64(source, target) }]];
});

/** Elements in each operand. Whole vectors on every machine. */
const SIZE = 1024;

const tried = new Set<string>();

function noteOperations(statements: readonly Statement[]): void {
  for (const statement of statements) {
    tried.add(statement.op);
    if ("body" in statement) noteOperations(statement.body);
    if ("otherwise" in statement) noteOperations(statement.otherwise);
  }
}

/** Runs a kernel over inputs given as bytes, and returns the bytes of its output, which start as 0x55. */
function run(machine: Machine, dtype: LaneType, inputs: ArrayBufferView[], build: (k: KernelBuilder) => void) {
  const k = new KernelBuilder(machine.target, dtype);
  build(k);
  const source = k.finish("test");
  if (machine !== INTERPRETER) noteOperations(source.body);
  const output = new Uint8Array(8 * SIZE).fill(0x55);
  const args = source.parameters.map(({ name, index }) => {
    const bytes = name === "y" ? output : new Uint8Array(inputs[index].buffer);
    return wholeView(new Storage("uint8", bytes.length, bytes), [bytes.length]);
  });
  machine.engine.run({ kernel: { ...source, code: machine.translate(source) }, blocks: 1, parallel: false, args }, 1);
  return output;
}

let seed = 1;
function randomWord() {
  seed = (Math.imul(seed, 1664525) + 1013904223) | 0;
  return seed >>> 8;
}
const randomBytes = () => Uint8Array.from({ length: 8 * SIZE }, () => randomWord() >> 16);
const pick = <T>(values: readonly T[]) => values[(randomWord() >> 4) % values.length];

function someFloats(dtype: LaneType) {
  const edges = [0, -0, 1, -1, 0.5, 1.5, -2.5, Infinity, -Infinity, Number.NaN, 65504, 65519.99, 65520, 3.4e38, 1e-40];
  const ties = [2 ** -25, 3 * 2 ** -25, 1 + 2 ** -11, 1 + 3 * 2 ** -11, 1 + 2 ** -8, 1 + 2 ** -8 + 2 ** -40, 2 ** -134];
  const any = () => (randomWord() / 2 ** 23 - 1) * 2 ** ((randomWord() % 50) - 28);
  const values = range(SIZE).map(() => pick([any(), any(), pick(edges), pick(ties)]));
  return dtype === "float32" ? Float32Array.from(values) : Float64Array.from(values);
}

function someInts(dtype: LaneType) {
  const top = dtype === "float32" ? 31n : 63n;
  const edges = [0n, 1n, -1n, 2n, 1n << top, (1n << top) - 1n, 0xffffffffn, 0x80808080n, 0x7f7f7f7fn];
  const values = Array.from(new BigInt64Array(randomBytes().buffer), (any) => pick([any, any >> 40n, pick(edges)]));
  return dtype === "float64"
    ? BigInt64Array.from(values)
    : Int32Array.from(values, (x) => Number(BigInt.asIntN(32, x)));
}

/** Stored floats as numbers, so that all NaNs are alike; anything else as bytes. */
function decode(bytes: Uint8Array, stored: Stored) {
  if (stored === "float16" || stored === "bfloat16")
    return Array.from(new Uint16Array(bytes.buffer), HALF[stored].decode);
  if (stored === "float32") return Array.from(new Float32Array(bytes.buffer));
  return stored === "float64" ? Array.from(new Float64Array(bytes.buffer)) : Buffer.from(bytes).toString("hex");
}

const sameNumbers = (a: number[], b: number[]) => a.every((value, i) => Object.is(value, b[i]));

function expectSame(name: string, got: Uint8Array, wanted: Uint8Array, stored: Stored) {
  const [a, b] = [decode(got, stored), decode(wanted, stored)];
  if (typeof a === "string" || !sameNumbers(a, b as number[])) expect(a, name).toEqual(b);
}

type Operands = { x: Vector; y: Vector; a: IntVector; b: IntVector; c: IntVector; k: KernelBuilder };
type LaneWise = Record<string, (operands: Operands) => Vector | IntVector>;

const each = (names: string, f: (name: any) => LaneWise[string]): LaneWise =>
  Object.fromEntries(names.split(" ").map((name) => [name, f(name)]));
/** Floats whose products and sums are exact. */
const small = (a: IntVector) => a.field(0, 9, true).toFloats(16);
const positive = (x: Vector) => x.abs().max(1e-30).min(1e30);
const tagged = (tag: string, table: LaneWise) =>
  Object.entries(table).map(([name, f]) => [`${tag} ${name}`, f] as const);

const ON_FLOATS: LaneWise = {
  ...each(
    "add sub mul div min max",
    (name: "add") =>
      ({ x, y }) =>
        x[name](y),
  ),
  ...each(
    "neg abs sqrt floor ceil trunc round",
    (name: "neg") =>
      ({ x }) =>
        x[name](),
  ),
  ...each(
    "equal notEqual less lessEqual",
    (name: "less") =>
      ({ x, y }) =>
        x[name](y).select(x, 7),
  ),
  ...each(
    "and or xor",
    (name: "or") =>
      ({ x, y }) =>
        x.less(0)[name](y.less(x).not()).select(1, 2),
  ),
  ...each(
    "mulAdd negMulAdd",
    (name: "mulAdd") =>
      ({ a, b, c }) =>
        small(a)[name](small(b), small(c)),
  ),
  ...each(
    "exponent mantissa",
    (name: "exponent") =>
      ({ x }) =>
        positive(x)[name](),
  ),
  ...each(
    "float32 float16 bfloat16",
    (stored: "float16") =>
      ({ x }) =>
        x.roundTo(stored),
  ),
  "select or 0": ({ x, y }) => y.less(0).select(x, 0),
  copySign: ({ x, a }) => x.copySign(small(a)),
  powerOfTwo: ({ a }) => a.field(0, 7, true).toFloats().powerOfTwo(),
  scaleByPowerOfTwo: ({ a, b }) => small(a).scaleByPowerOfTwo(b.field(0, 8, true).toFloats()),
  asInts: ({ x }) => x.max(-Infinity).asInts(),
  toInts: ({ x, k }) =>
    x
      .mul(2 ** (k.laneBits - 24))
      .max(-(2 ** (k.laneBits - 1)))
      .min(2 ** (k.laneBits - 2))
      .toInts(),
  toSmallInts: ({ x }) => x.max(-1e9).min(1e9).toInts(32),
};

const ON_INTS: LaneWise = {
  ...each(
    "add sub mul min max and or xor",
    (name: "add") =>
      ({ a, b }) =>
        a[name](b),
  ),
  ...each(
    "neg abs not asFloats",
    (name: "neg") =>
      ({ a }) =>
        a[name](),
  ),
  ...each(
    "equal notEqual less lessEqual greater greaterEqual",
    (name: "less") =>
      ({ a, b, c }) =>
        a[name](b).selectInts(c, -3),
  ),
  ...each(
    "shiftLeft shiftRight shiftRightUnsigned",
    (name: "shiftLeft") =>
      ({ a, b, k }) =>
        a[name](b.and(k.laneBits - 1))
          .add(a[name](5))
          .add(a[name](k.laneBits - 1)),
  ),
  ...each(
    "uint8 int8 uint16 int16 int32",
    (stored: Stored) =>
      ({ a }) =>
        a.wrapTo(stored),
  ),
  "select or 0": ({ a, b }) => b.less(0).selectInts(a, 0),
  rotateLeft: ({ a }) => a.rotateLeft(13),
  field: ({ a }) => a.field(4, 4).add(a.field(8, 8, true)),
  constant: ({ a }) => a.add(-5).xor(0x1234_5678_9abc_def0n),
  toFloats: ({ a, k }) => (k.laneBits === 32 ? a.toFloats() : a.toFloats().add(a.wrapTo("int32").toFloats(32))),
};

const AT_WIDTH: Record<LaneType, LaneWise> = {
  float32: {
    mulHigh: ({ a, b }) => a.mulHigh(b),
    ...each(
      "dotShorts dotSignedBytes dotUnsignedBytes",
      (name: "dotShorts") =>
        ({ a, b, c }) =>
          c[name](a, b).add(c),
    ),
    dotSmallBytes: ({ a, b, c }) => c.dotSmallBytes(a.and(0x7f7f7f7f), b),
    dotBfloat16: ({ a, b, c }) =>
      small(c).dotBfloat16(a.and(0x80f080f0).or(0x40004000), b.and(0x80f080f0).or(0x40004000)),
  },
  float64: { mulWide: ({ a, b }) => a.mulWide(b) },
};

const ON_SCALARS: Record<string, (a: Int, b: Int) => Int> = {
  ...Object.fromEntries(
    (["add", "sub", "mul", "min", "max", "and", "or", "xor"] as const).flatMap((name) => [
      [name, (a: Int, b: Int) => a[name](b)],
      [`${name} a number`, (a: Int) => a[name](-200)],
    ]),
  ),
  div: (a, b) => a.max(0).div(b.max(1)).add(a.max(0).div(8)),
  mod: (a, b) => a.max(0).mod(b.max(1)).add(a.max(0).mod(8)),
  shifts: (a) => a.shiftLeft(9).add(a.shiftRight(3)),
  countBits: (a) => a.countBits(),
  "there and back": (a, b) => a.toInts().add(b.toVector().toInts()).first(),
};

describe.each(MACHINES)("%s", (_, machine) => {
  describe.each(["float32", "float64"] as const)("in %s kernels", (dtype) => {
    const whole = dtype === "float32" ? "int32" : "int64";
    const reachable = (Object.keys(STORED) as Stored[]).filter((s) => STORED[s].bytes <= STORED[dtype].bytes);
    const agrees = (name: string, inputs: ArrayBufferView[], stored: Stored, build: (k: KernelBuilder) => void) =>
      expectSame(name, run(machine, dtype, inputs, build), run(INTERPRETER, dtype, inputs, build), stored);

    test("computes each lane as the interpreter does", () => {
      const inputs = [someFloats(dtype), someFloats(dtype), someInts(dtype), someInts(dtype), someInts(dtype)];
      for (const [name, f] of [
        ...tagged("float", ON_FLOATS),
        ...tagged("int", ON_INTS),
        ...tagged("int", AT_WIDTH[dtype]),
      ]) {
        let stored: Stored = whole;
        const build = (k: KernelBuilder) =>
          k.for(0, SIZE, k.lanes, (i) => {
            const [x, y] = [0, 1].map((n) => k.input("x", dtype, n).at(i).load());
            const [a, b, c] = [2, 3, 4].map((n) => k.input("x", whole, n).at(i).loadInts());
            const result = f({ x, y, a, b, c, k });
            stored = result.register.type === "ints" ? whole : dtype;
            k.update("y", stored).at(i).store(result);
          });
        const got = run(machine, dtype, inputs, build);
        expectSame(name, got, run(INTERPRETER, dtype, inputs, build), stored);
      }
    });

    test("loads and stores every type, whole, in part, strided and by index", () => {
      // Each access is to the elements from `i` on, of which there are `count`.
      type Way = (p: Pointer, i: Int, k: KernelBuilder) => [where: Pointer, suffix: string, ...args: unknown[]];
      const WAYS: Record<string, Way> = {
        dense: (p, i) => [p.at(i).at(3), ""],
        strided: (p, i, k) => [p.at(i.mul(-3)).at(900), "Strided", k.counter(-3)],
        "a known step apart": (p, i) => [p.at(i.mul(2)), "Strided", 2],
        indexed: (p, i, k) => [p.at(500), "indexed", k.laneIndices().add(i.toInts()).mul(37).and(255).sub(99)],
      };
      for (const stored of reachable) {
        const isFloat = STORED[stored].kind === "float";
        const lane = isFloat ? dtype : whole;
        const [memory, lanes] = [randomBytes(), isFloat ? someFloats(dtype) : someInts(dtype)];
        const read = (where: any, suffix: string, ...args: unknown[]) =>
          where[suffix === "indexed" ? `gather${isFloat ? "" : "Ints"}` : `load${isFloat ? "" : "Ints"}${suffix}`](
            ...args,
          );
        for (const [name, way] of Object.entries(WAYS)) {
          agrees(`load ${stored} ${name}`, [memory], lane, (k) =>
            k.eachVector(k.counter(287), (i, count) => {
              k.update("y", lane)
                .at(i)
                .store(read(...way(k.input("x", stored, 0), i, k), count), count);
            }),
          );
          agrees(`store ${stored} ${name}`, [lanes], stored, (k) =>
            k.eachVector(k.counter(287), (i, count) => {
              const [where, suffix, ...args] = way(k.update("y", stored), i, k);
              const value = read(k.input("x", lane, 0).at(i), "");
              (where as any)[suffix === "indexed" ? "scatter" : `store${suffix}`](...args, value, count);
            }),
          );
        }
        agrees(`splat ${stored}, and a count of 0`, [memory], lane, (k) =>
          k.for(0, 99, 1, (i) => {
            const [x, y] = [k.input("x", stored, 0).at(i), k.update("y", lane).at(i.mul(2))];
            y.store(read(x, "Splat"), 1);
            y.at(1).store(read(x, "", k.counter(0)), 1);
          }),
        );
      }
    });

    test("converts between floats and stored integers", () => {
      for (const stored of reachable.filter((s) => STORED[s].kind !== "float" && s !== "uint32")) {
        agrees(stored, [randomBytes()], stored, (k) =>
          k.for(0, SIZE, k.lanes, (i) =>
            k
              .update("y", stored)
              .at(i)
              .store(k.input("x", stored, 0).at(i).load().mul(0.5)),
          ),
        );
      }
    });

    test("computes with ints, and moves single elements", () => {
      const inputs = [randomBytes(), randomBytes()];
      const eachElement = (name: string, body: (at: (stored: Stored, n?: number) => Pointer) => void) =>
        agrees(name, inputs, "uint8", (k) =>
          k.for(0, 99, 1, (i) =>
            body((stored, n) => (n === undefined ? k.update("y", stored) : k.input("x", stored, n)).at(i)),
          ),
        );
      for (const [name, f] of Object.entries(ON_SCALARS)) {
        eachElement(name, (at) => at("int32").storeInt(f(at("int16", 0).loadInt(), at("int8", 1).loadInt())));
      }
      for (const stored of Object.keys(STORED) as Stored[]) {
        eachElement(`copy ${stored}`, (at) => at(stored).at(1).copyFrom(at("uint8", 0).at(3).as(stored)));
        if (STORED[stored].kind === "float") continue;
        eachElement(`load ${stored}`, (at) => at("int64").storeInt(at(stored, 0).loadInt()));
        eachElement(`store ${stored}`, (at) => at(stored).storeInt(at("int32", 0).loadInt()));
      }
    });

    test("tells the block, and prefetches from nowhere", () => {
      agrees("block", [randomBytes()], "int32", (k) => {
        k.input("x", "uint8", 0)
          .at(k.counter(2 ** 30))
          .prefetch();
        k.update("y", "int32").storeInt(k.block().add(7));
      });
    });

    // The interpreter has one lane, so these are compared with what their definitions say.
    test("works across lanes", () => {
      const { lanes } = new KernelBuilder(machine.target, dtype);
      const values = Int16Array.from(range(2 * lanes), () => (randomWord() % 2001) - 1000);
      const first = [...values.subarray(0, lanes)];
      const check = (name: string, wanted: (lane: number) => number, f: (a: any, b: any, k: KernelBuilder) => any) => {
        for (const load of ["load", "loadInts"] as const) {
          const bytes = run(machine, dtype, [values], (k) => {
            const x = k.input("x", "int16", 0);
            k.update("y", "int32").store(f(x[load](), x.at(lanes)[load](), k));
          });
          expect([...new Int32Array(bytes.buffer, 0, lanes)], `${name} ${load}`).toEqual(range(lanes).map(wanted));
        }
      };
      for (const op of SHUFFLES) {
        for (const group of op.startsWith("weave") ? [1, 2, 4, 8].filter((size) => size < lanes) : [0]) {
          check(
            op,
            (lane) => values[sourceLane(op, lane, lanes, group)],
            (a, b, k) => k.compute(a.register.type, op, [a, b], group),
          );
        }
      }
      check(
        "permute",
        (lane) => first[values[lanes + lane] & (lanes - 1)],
        (a, _, k) => a.permute(k.input("x", "int16", 0).at(lanes).loadInts()),
      );
      check(
        "shuffle",
        (lane) => first[(3 * lane + 1) % lanes],
        (a) => a.shuffle((lane: number) => 3 * lane + 1),
      );
      check(
        "sumLanes",
        () => first.reduce((sum, x) => sum + x),
        (a) => a.sumLanes(),
      );
      check(
        "maxLanes",
        () => Math.max(...first),
        (a) => a.maxLanes(),
      );
      check(
        "minLanes",
        () => Math.min(...first),
        (a) => a.minLanes(),
      );
      check(
        "bits",
        () => first.reduce((bits, x, lane) => bits | (Number(x < 0) << lane), 0),
        (a) => a.less(0).bits().toInts(),
      );
      check(
        "count",
        () => first.filter((x) => x > 0).length,
        (a) => a.greater(0).count().toInts(),
      );
      check(
        "firstLanes",
        (lane) => (lane < 1 ? 9 : lane),
        (_a, _b, k) => k.firstLanes(k.counter(1)).select(9, k.laneNumbers()),
      );
      for (const least of [first[lanes - 1], 5000]) {
        check(
          "any",
          () => Number(least < 5000),
          (a, _, k) => {
            const found = k.counter(0);
            k.if(a.equal(least).any(), () => found.set(1));
            return found.toInts();
          },
        );
      }
    });
  });
});

// The matrix unit has no counterpart in the interpreter, so the tests of products cover it.
test("the tests above have run every instruction that these machines have", () => {
  const text = readFileSync("src/language/operations.ts", "utf8");
  const [required, optional] = text
    .split(/^export type /m)
    .slice(1)
    .map((union) => [...union.matchAll(/^ {2}\| "(\w+)"/gm)].map(([, name]) => name));
  const isNative = (op) => MACHINES.some(([, { target }]) => target.has(op, "float32") || target.has(op, "float64"));
  expect(required.length).toBeGreaterThan(50);
  expect([...required, ...optional.filter(isNative)].filter((op) => !tried.has(op))).toEqual([]);
});
