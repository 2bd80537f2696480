// The members of RETURNN's NumPy backend, and the named tensors above it.
import * as pb from "pullback";
import {
  type Backend,
  combine,
  compare,
  contract,
  Dim,
  named,
  permute,
  rangeOverDim,
  reduce,
  registerBackend,
  softmax,
  tensorBackend,
} from "pullback/named";
import { expect, test } from "vitest";

const batch = new Dim("batch", 2);
const time = new Dim("time", 3, { lengths: named(pb.tensor([3, 1], { dtype: "int32" }), [batch]) });
const PADDED = [
  [1, 2, 3],
  [4, NaN, NaN],
];

test("the backend's raw members", () => {
  const [backend, x] = [tensorBackend, pb.zeros([2, 3])];
  expect([backend.name, backend.RawTensorType, backend.executingEagerly()]).toEqual(["pullback", pb.Tensor, true]);
  expect([backend.getDtypeNameRaw(x), backend.asDtypeRaw("int64"), backend.getNdimRaw(x)]).toEqual([
    "float32",
    "int64",
    2,
  ]);
  for (const shape of [backend.getShapeRaw(x), backend.getShapeTupleRaw(x), backend.getKnownShapeRaw(x)])
    expect(shape).toEqual([2, 3]);
  const moved = [
    backend.expandDimsRaw(x, 1),
    backend.transposeRaw(x, [1, 0]),
    backend.reshapeRaw(x, [pb.tensor(6), 1]),
    backend.reshapeRaw(x, pb.tensor([3, 2])),
  ];
  expect(moved.map((y) => y.shape)).toEqual([
    [2, 1, 3],
    [3, 2],
    [6, 1],
    [3, 2],
  ]);
  expect(backend.rangeOverDim(time, { dtype: "int64", device: "cpu" }).rawTensor.data).toEqual(
    BigInt64Array.of(0n, 1n, 2n),
  );
});

test("every kind of compareRaw and combineRaw", () => {
  const [a, b] = [pb.tensor(7), pb.tensor(2)];
  const comparisons = { equal: 0, less: 0, less_equal: 0, greater: 1, greater_equal: 1, not_equal: 1 };
  for (const [kind, value] of Object.entries(comparisons))
    expect(tensorBackend.compareRaw(a, kind as any, b).item(), kind).toBe(value);
  const combinations = {
    add: 9,
    sub: 5,
    mul: 14,
    truediv: 3.5,
    floordiv: 3,
    mod: 1,
    pow: 49,
    maximum: 7,
    minimum: 2,
    logical_and: 1,
    logical_or: 1,
    squared_difference: 25,
  };
  for (const [kind, value] of Object.entries(combinations))
    expect(tensorBackend.combineRaw(a, kind as any, b).item(), kind).toBe(value);
});

test("every mode of reduce skips padding, unless useMask is false", () => {
  const x = named(pb.array(PADDED), [batch, time]);
  const modes = {
    sum: [6, 4],
    mean: [2, 4],
    max: [3, 4],
    min: [1, 4],
    any: [true, true],
    all: [true, true],
    argmax: [2, 0],
    argmin: [0, 0],
  };
  for (const [mode, values] of Object.entries(modes))
    expect(reduce(x, { mode: mode as any, axis: time }).rawTensor.toArray(), mode).toEqual(values);
  expect(reduce(x, { mode: "logsumexp", axis: time }).rawTensor.get(1).item()).toBe(4);
  expect(reduce(x, { mode: "sum", axis: batch }).rawTensor.toArray()).toEqual([5, 2, 3]);
  expect(tensorBackend.reduce(x, { mode: "sum", axis: [batch, time], useMask: false }).rawTensor.item()).toBeNaN();
});

test("padding reaches no gradient", () => {
  const [raw, weight] = [pb.array(PADDED, { requiresGrad: true }), pb.array([1, 1, 1], { requiresGrad: true })];
  const [x, w] = [named(raw, [batch, time]), named(weight, [time])];
  reduce(combine(x, "mul", w), { mode: "sum", axis: [batch, time] }).rawTensor.backward();
  contract(x, w, time).rawTensor.backward();
  softmax(x, time).rawTensor.backward();
  expect(weight.grad.toArray()).toEqual([10, 4, 6]);
  expect(
    pb.allclose(raw.grad, [
      [2, 2, 2],
      [2, 0, 0],
    ]),
  ).toBe(true);
  expect(softmax(x, time).rawTensor.get(1).toArray()).toEqual([1, 0, 0]);
});

test("dims align by name, and must agree", () => {
  const sum = combine(rangeOverDim(time), "add", named(pb.tensor([10, 20]), [batch]));
  expect([sum.dims, sum.dtype, permute(sum, [batch, time]).rawTensor.toArray()]).toEqual([
    [time, batch],
    "float32",
    [
      [10, 11, 12],
      [20, 21, 22],
    ],
  ]);
  expect(compare(sum, "less", 11).rawTensor.sum().item()).toBe(1);
  expect(() => combine(sum, "add", rangeOverDim(new Dim("batch", 3)))).toThrow("two sizes");
  expect(() => combine(sum, "add", rangeOverDim(new Dim("time", 3)))).toThrow("two sets of lengths");
  expect(() => (sum.rawTensor = pb.zeros([2, 3]))).toThrow("does not match");
  expect(() => new Dim("time", 2, { lengths: time.lengths })).toThrow("from 0 to its size");
});

/** An array that is a function of its index. */
class Lazy {
  constructor(
    readonly shape: readonly number[],
    readonly at: (index: number[]) => number,
  ) {}
}

const OPERATIONS: any = { mul: (a: number, b: number) => a * b, sub: (a: number, b: number) => a - b, pow: Math.pow };
const read = (x: Lazy | number, index: number[]) =>
  typeof x === "number" ? x : x.at(index.map((i, axis) => i % x.shape[axis]));

const lazyBackend: Partial<Backend<Lazy>> = {
  name: "lazy",
  RawTensorType: Lazy,
  getDtypeNameRaw: () => "float64",
  getShapeTupleRaw: (x) => x.shape,
  expandDimsRaw: (x, axis) => new Lazy(x.shape.toSpliced(axis, 0, 1), (index) => x.at(index.toSpliced(axis, 1))),
  transposeRaw: (x, order) =>
    new Lazy(
      order.map((axis) => x.shape[axis]),
      (index) => x.at(order.map((_, axis) => index[order.indexOf(axis)])),
    ),
  combineRaw(a, kind, b) {
    const shapes = [a, b].filter((x) => x instanceof Lazy).map((x) => x.shape);
    return new Lazy(
      shapes[0].map((_, axis) => Math.max(...shapes.map((shape) => shape[axis]))),
      (index) => OPERATIONS[kind](read(a, index), read(b, index)),
    );
  },
  reduce({ rawTensor, dims }, { mode, axis }) {
    const place = dims.indexOf([axis].flat()[0]);
    const [into, outOf] = mode === "logsumexp" ? [Math.exp, Math.log] : [Number, Number];
    const terms = (index: number[]) =>
      Array.from({ length: dims[place].size }, (_, i) => into(rawTensor.at(index.toSpliced(place, 0, i))));
    return named(
      new Lazy(rawTensor.shape.toSpliced(place, 1), (index) => outOf(terms(index).reduce((a, b) => a + b))),
      dims.toSpliced(place, 1),
    );
  },
};

test("another array type plugs in", () => {
  registerBackend(lazyBackend as Backend<Lazy>);
  const feature = new Dim("feature", 3);
  const x = named(new Lazy([3, 2], ([f, b]) => f + 10 * b), [feature, batch]);
  expect(contract(x, named(new Lazy([3], ([f]) => f), [feature]), feature).rawTensor.at([1])).toBe(35);
  expect(permute(x, [batch, feature]).rawTensor.at([1, 2])).toBe(12);
  expect(softmax(x, feature).rawTensor.at([0, 1])).toBeCloseTo(1 / (1 + Math.E + Math.E ** 2), 12);
  expect(() => combine(x, "mul", rangeOverDim(batch) as any)).toThrow("different backends");
});
