// Kernels against the plain loops, which they must match to the bit, in every dtype.
import { describe, expect, test } from "vitest";
import { DTYPES, type DType, isHalf, isInexact } from "../../src/core/dtype.js";
import { range, type Shape, sizeOf } from "../../src/core/shape.js";
import { allocateView, permuteView, relayout, type View } from "../../src/core/view.js";
import { configure } from "../../src/engines/select.js";
import { constant, type Expr, scalar } from "../../src/formulas/expr.js";
import { conversion, defineFormula, type Formula } from "../../src/formulas/formula.js";
import { FUNCTIONS, type FunctionName } from "../../src/formulas/functions.js";
import { mapKernel } from "../../src/kernels/map.js";
import { mapPlainly } from "../../src/kernels/plain/map.js";
import { argReducePlainly, reducePlainly } from "../../src/kernels/plain/reduce.js";
import { makeRun, readRun } from "../../src/kernels/plain/runs.js";
import { argReduceKernel, reduceKernel } from "../../src/kernels/reduce.js";
import { mapOnVectors } from "../../src/kernels/stream/map.js";
import { ENGINES } from "../support/tensors.js";
import { pick, random } from "../support/views.js";

const REAL = (Object.keys(DTYPES) as DType[]).filter((dtype) => DTYPES[dtype].width === 1);
const SIZES = [
  0,
  1,
  2,
  3,
  0.5,
  2.5,
  7,
  31,
  32,
  63,
  127,
  128,
  255.9,
  32768,
  65520,
  2 ** 24 + 1,
  2 ** 31,
  2 ** 63,
  1e-42,
];
const EDGES = [...SIZES, 1e-320, 3e38, 1e300, Infinity, Number.NaN].flatMap((x) => [x, -x]);

function filled(dtype: DType, shape: Shape, value: () => number): View {
  const [doubles, view] = [allocateView("float64", shape), allocateView(dtype, shape)];
  (doubles.storage.array as Float64Array).set(range(sizeOf(shape)).map(value));
  mapPlainly(conversion("float64", dtype), [], [doubles], [view]);
  return view;
}

/** Edges, and numbers of every size. */
function awkward(dtype: DType, shape: Shape): View {
  const view = filled(dtype, shape, () => pick([pick(EDGES), (random() - 0.5) * 2 ** (random() * pick([8, 70]))]));
  const { array } = view.storage;
  // A double leaves the low bits of a large int64 at 0.
  if (array instanceof BigInt64Array) for (let i = 0; i < array.length; i += 3) array[i] -= BigInt(i % 1000);
  return view;
}

function entriesOf(view: View) {
  const run = makeRun(view.dtype, view.storage.size);
  readRun(view, 0, 1, run.length, run);
  return [...run];
}

function expectSame(label: string, got: View, wanted: View, inputs: readonly View[] = [], signedZeros = true) {
  const [a, b] = [got, wanted].map(entriesOf);
  const wrong = a.findIndex((value, i) => !Object.is(value, b[i]) && (signedZeros || value !== b[i]));
  if (wrong >= 0) expect.fail(`${label}(${inputs.map((x) => entriesOf(x)[wrong])}) is ${b[wrong]}, not ${a[wrong]}`);
}

function checkMap(formula: Formula, inputs: readonly View[], scalars: number[] = []) {
  const [got, wanted] = [0, 1].map(() => formula.results.map(({ dtype }) => allocateView(dtype, inputs[0].shape)));
  mapOnVectors(formula, scalars, inputs, got);
  mapPlainly(formula, scalars, inputs, wanted);
  for (const i of got.keys()) {
    const { name } = formula;
    expectSame(`${formula.inputs} ${name} ${got[i].dtype}`, got[i], wanted[i], inputs, !/imum|sign$/.test(name));
  }
}

const TESTS: FunctionName[] = ["equal", "notEqual", "less", "lessEqual"];
const ON_INTEGERS = (Object.keys(FUNCTIONS) as FunctionName[]).filter((name) => FUNCTIONS[name].ints);
const EXACT_ON_FLOATS: FunctionName[] = ["add", "mul", "div", "mod", "fmod", "floorDiv", "maximum", "sqrt", "round"];

describe.each(ENGINES.filter((engine) => engine !== "js"))("on %s", (engine) => {
  describe.each(REAL)("%s", (dtype) => {
    test("functions agree with the plain loops", () => {
      configure({ engine });
      const inputs = [0, 1].map(() => awkward(dtype, [1501]));
      const own =
        dtype === "bool" ? ["add", "mul", "minimum", "and", "xor"] : isInexact(dtype) ? EXACT_ON_FLOATS : ON_INTEGERS;
      for (const name of [...own, ...TESTS] as FunctionName[]) {
        // Ops compute 16-bit floats in float32, where a quotient is rounded once more.
        if (isHalf(dtype) && name === "floorDiv") continue;
        checkMap(
          defineFormula(name, [dtype, dtype], (a: Expr, b: Expr) => [a.call(name, b)]),
          inputs,
        );
      }
      // Each step is wrapped or rounded, in lanes of either width.
      for (const last of ["float32", "float64"] as const) {
        const chain = (a: Expr, b: Expr) => [
          a
            .less(b)
            .select(a.mul(b).add(scalar(0, dtype)), constant(-300, dtype))
            .cast(last),
        ];
        checkMap(defineFormula("chain", [dtype, dtype], chain), inputs, [2 ** 30 + 77]);
      }
    });

    test("casts agree with the plain loops", () => {
      configure({ engine });
      const x = awkward(dtype, [701]);
      for (const to of REAL) {
        checkMap(conversion(dtype, to), [x]);
        if (to === dtype || DTYPES[to].itemsize !== DTYPES[dtype].itemsize || [to, dtype].includes("bool")) continue;
        const bitcast = (a: Expr) => a.isNaN().select(0, a).bitcast(to);
        checkMap(
          defineFormula("bitcast", [dtype], (a: Expr) => [bitcast(a)]),
          [x],
        );
        checkMap(
          defineFormula("wide bitcast", [dtype], (a: Expr) => [bitcast(a).cast("float64")]),
          [x],
        );
      }
    });

    test("copies any layout", () => {
      configure({ engine });
      const x = awkward(dtype, [3, 37, 70]);
      const layouts = [
        [0, 2, 1],
        [1, 2, 0],
        [2, 0, 1],
      ].map((order) => permuteView(x, order));
      layouts.push(
        relayout(x, [37, 35], [-70, 2], 36 * 70),
        relayout(x, [300, 3], [1, 0]),
        relayout(x, [99, 5], [7, 1]),
      );
      for (const step of [-1, 2, 3, 4]) layouts.push(relayout(x, [1000], [step], 2000));
      for (const view of layouts) checkMap(conversion(dtype, dtype), [view]);
    });

    test("maps many short rows beside one that they share", () => {
      configure({ engine });
      const add = defineFormula("add", [dtype, dtype], (a: Expr, b: Expr) => [a.add(b)]);
      for (const [rows, length] of [
        [1024, 3],
        [1101, 7],
      ]) {
        const inputs = [
          awkward(dtype, [rows, length]),
          relayout(awkward(dtype, [2 * length]), [length], [-2], 2 * length - 1),
        ];
        const [got, wanted] = [0, 1].map(() => allocateView(dtype, [rows, length]));
        mapKernel({ formula: add, scalars: [] }, inputs, [got]);
        mapPlainly(add, [], inputs, [wanted]);
        expectSame("add", got, wanted);
      }
    });

    test("reductions agree with the plain loops", () => {
      configure({ engine });
      // Sums of these floats are exact, in any order.
      const isFloat = isInexact(dtype);
      for (const [shape, axis] of [
        [[20011], 0],
        [[3, 700], 1],
        [[300, 37], 0],
        [[37, 75], 1],
        [[400, 3], 1],
        [[3, 400], 0],
      ] as const) {
        const kept = shape.map((length, i) => (i === axis ? 1 : length));
        const check = (label: string, to: DType, run: (y: View) => void, plain: (y: View) => void) => {
          const [got, wanted] = [0, 1].map(() => allocateView(to, kept));
          run(got);
          plain(wanted);
          expectSame(`${label} of ${dtype}[${shape}] along ${axis}`, got, wanted, [], false);
        };
        const any = awkward(dtype, shape);
        const tame = filled(dtype, shape, () => pick([1, 1, 1, -1, random() < 0.001 ? 2 : 1]));
        for (const kind of ["sum", "prod", "max", "min"] as const) {
          const isExtreme = kind === "max" || kind === "min";
          for (const x of isExtreme ? [any, tame] : [isFloat || kind === "prod" ? tame : any]) {
            check(
              kind,
              isExtreme || isFloat ? dtype : "int64",
              (y) => reduceKernel({ kind, axes: [axis] }, [x], y),
              (y) => reducePlainly(kind, [axis], x, y),
            );
            if (isExtreme)
              check(
                `arg${kind}`,
                "int32",
                (y) => argReduceKernel(kind, axis, x, y),
                (y) => argReducePlainly(kind, axis, x, y),
              );
          }
        }
      }
    });
  });

  test.each(["float32", "float64"] as const)("powers that %s can hold are exact", (dtype) => {
    configure({ engine });
    const most = dtype === "float32" ? 2n ** 24n : 2n ** 53n;
    const cases = range(99)
      .flatMap((base) => range(53).map((power) => [base + 2, power, BigInt(base + 2) ** BigInt(power)] as const))
      .filter(([, , value]) => value < most);
    const [bases, powers, wanted] = [0, 1, 2].map((column) => {
      let next = 0;
      return filled(dtype, [cases.length], () => Number(cases[next++][column]));
    });
    const got = allocateView(dtype, wanted.shape);
    mapOnVectors(
      defineFormula("pow", [dtype, dtype], (a: Expr, b: Expr) => [a.call("pow", b)]),
      [],
      [bases, powers],
      [got],
    );
    expectSame("pow", got, wanted, [bases, powers]);
  });
});
