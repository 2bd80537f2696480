// What every exported function must do, whatever it computes.

import * as pb from "pullback";
import { afterEach, expect, test, vi } from "vitest";
import { argumentsOf, exportedOps, findSignature } from "../../bench/census/calls.js";
import { isPlainObject } from "../../src/core/checks.js";

const OPS = await exportedOps();
afterEach(() => void vi.restoreAllMocks());

function subjectOf(shape: number[], isMasked: boolean) {
  const [x, y] = [0, 1].map(() => {
    const values = pb.rand(shape).add(0.1);
    return isMasked ? values.withMask(pb.arange(values.size).equal(1).reshape(shape)) : values;
  });
  return { x, y, axis: -1 };
}

function succeeds(call: () => unknown): boolean {
  try {
    call();
    return true;
  } catch {
    return false;
  }
}

/** Each op with arguments that it accepts. */
function callsFor(isMasked: boolean): [string, (...args: unknown[]) => unknown, unknown[]][] {
  pb.manualSeed(0);
  const subjects = [[3, 3], [4], [1, 4, 4, 4]].map((shape) => subjectOf(shape, isMasked));
  return [...OPS].flatMap(([name, op]) => {
    if (name === "toJSON") return [];
    for (const subject of subjects) {
      const signature = findSignature(op, subject, false);
      // Labels are drawn anew, and may no longer suit.
      const args = signature && argumentsOf(signature, subject);
      if (args && succeeds(() => op(...args))) return [[name, op, args]];
    }
    return [];
  });
}
const MASKED = callsFor(true);
const CALLS = callsFor(false);

const tensorsIn = (value: unknown): pb.Tensor[] =>
  value instanceof pb.Tensor
    ? [value]
    : typeof value === "object" && value && !ArrayBuffer.isView(value)
      ? Object.values(value).flatMap(tensorsIn)
      : [];
const storageOf = (x: pb.Tensor | null) => (x as any)?.storage;

test("every function refuses options that it does not take", () => {
  expect(CALLS.length).toBeGreaterThan(200);
  const ignoring = CALLS.filter(([, op, args]) => {
    if (isPlainObject(args.at(-1))) return false;
    // Past the optional arguments, up to where options belong.
    for (let skipped = 0; skipped < 5; skipped++) {
      try {
        op(...args, ...Array(skipped).fill(undefined), { unheardOf: 1 });
        return true;
      } catch (error) {
        if (!(error instanceof pb.TensorError)) return true;
        if (/unknown option|does not take/.test(error.message)) return false;
      }
    }
    return false;
  });
  expect(ignoring.map(([name]) => name).join(" ")).toBe("");
});

test("so do the functions of functions and of graphs", () => {
  const x = pb.tensor(1);
  const calls: [unknown, ...unknown[]][] = [
    [pb.compile, pb.exp],
    [pb.checkpoint, pb.exp],
    [pb.jvp, pb.exp, [x], [x]],
    [pb.whileLoop, pb.isnan, pb.exp, x],
    [pb.noGrad, () => x],
    [pb.detectAnomaly, () => x],
    [pb.toDot, x],
    [pb.toMermaid, x],
  ];
  for (const [f, ...args] of calls) expect(() => (f as any)(...args, { unheardOf: 1 })).toThrow("does not take");
});

test("an argument that would have no effect is refused", () => {
  expect(() => pb.pad([1, 2], 1, { mode: "edge", value: 7 })).toThrow('only the mode "constant"');
  expect(() => pb.choice(5, [2], { size: 3 })).toThrow("twice");
  expect(() => pb.cov([1, 2], [2, 5], { y: [1, 0] })).toThrow("twice");
});

test("every result that is no view is contiguous, and so has live data", () => {
  const x = pb.array([
    [3, 1, 3],
    [2, null, 2],
  ]);
  for (const y of [pb.unique(x.filled(0), 1), pb.nanquantile(x, [0, 1], 0).mask!]) expect(y.contiguous()).toBe(y);
});

test("every method refuses extra arguments", () => {
  const x: any = pb.ones([2, 2]);
  const names = Object.keys(pb).filter((name) => typeof x[name] === "function");
  const takesAny = (name: string) => {
    try {
      x[name](...Array(6).fill(0));
    } catch (error) {
      return !(error as Error).message.includes("too many arguments");
    }
    return true;
  };
  expect(names.filter(takesAny).sort()).toEqual(["get", "reshape", "transpose", "with"]);
});

test("a result shares its mask with an operand only if it shares its values", () => {
  const sharing = MASKED.filter(([, op, args]) =>
    tensorsIn(op(...args)).some((y) =>
      tensorsIn(args).some((x) => y.mask && storageOf(y.mask) === storageOf(x.mask) && storageOf(y) !== storageOf(x)),
    ),
  );
  expect(MASKED.length).toBeGreaterThan(150);
  expect(sharing.map(([name]) => name).join(" ")).toBe("");
});

test("only views share their values with an operand", () => {
  const views = [...CALLS, ...MASKED].filter(([, op, args]) =>
    tensorsIn(op(...args)).some((y) => tensorsIn(args).some((x) => storageOf(y) === storageOf(x))),
  );
  expect([...new Set(views.map(([name]) => name))].sort().join(" ")).toBe(
    "broadcastArrays broadcastTo contiguous flatten flip get moveaxis rearrange reshape rot90 set slidingWindowView split " +
      "squeeze swapaxes transpose unsqueeze unstack",
  );
});

test("the extra arguments of callbacks are ignored", () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const list = [pb.array(1.2), pb.array(2.7)];
  expect(pb.stack(list.map(pb.round)).toArray()).toEqual([1, 3]);
  expect(list.reduce(pb.add).item()).toBeCloseTo(3.9);
  expect(pb.stack(Array.from(list, pb.floor)).toArray()).toEqual([1, 2]);
  const byName = { a: list[0] };
  expect((pb.ceil as any)(byName.a, "a", byName).item()).toBe(2);
  expect(warn).not.toHaveBeenCalled();
});

test("round with a bare number of digits warns once", () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  expect([pb.round(1.26, 1).item(), pb.round(1.26, 2).item()]).toEqual([1, 1]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining("decimals")]]);
});
