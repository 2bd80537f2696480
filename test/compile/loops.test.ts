// Each loop and branch beside the same thing in plain JavaScript, under every transform.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { Op } from "pullback/ops";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { assertClose, ENGINES } from "../support/tensors.js";

type F = (x: pb.Tensor, w: pb.Tensor) => pb.Tensor;

const pendulum = (y: pb.Tensor, w: pb.Tensor) => y.add(pb.stack([y.get(1), y.get(0).sin().mul(w.get(0, 0))]).mul(0.1));
const cell = (h: pb.Tensor, row: pb.Tensor, w: pb.Tensor) => h.matmul(w).add(row).tanh();
const repeat = <T>(times: number, step: (state: T) => T, start: T): T => Array(times).fill(0).reduce(step, start);

function plainCells(rows: pb.Tensor[], w: pb.Tensor): pb.Tensor[] {
  let h = pb.zerosLike(rows[0]);
  return rows.map((row) => (h = cell(h, row, w)));
}

/** A width of 2 makes a scan one kernel, and one of 70 runs its body's graph in each pass. */
const PAIRS: Record<string, [traced: F, plain: F, widths: number[]]> = {
  "scan with results": [
    (x, w) => pb.scan((h, row) => ((next) => [next, next] as const)(cell(h, row, w)), pb.zerosLike(x.get(0)), x)[1],
    (x, w) => pb.stack(plainCells([...x], w)),
    [2, 70],
  ],
  "scan in reverse, over trees": [
    (x, w) => {
      const [{ count }, ys] = pb.scan(
        ({ h, count }, [row]) => ((next) => [{ h: next, count: count.add(1) }, { next }] as const)(cell(h, row, w)),
        { h: pb.zerosLike(x.get(0)), count: pb.zeros([], { dtype: "int32" }) },
        [x],
        { reverse: true },
      );
      return ys.next.mul(count);
    },
    (x, w) => pb.stack(plainCells([...x].reverse(), w).reverse()).mul(9),
    [2, 70],
  ],
  "scan without a sequence": [
    (x, w) => pb.scan((y) => [pendulum(y, w), null], x.get(0), null, { length: 12 })[0],
    (x, w) => repeat(12, (y) => pendulum(y, w), x.get(0)),
    [2],
  ],
  "a scan in a scan": [
    (x, w) =>
      pb.scan((y) => [pb.scan((z) => [pendulum(z, w), null], y, null, { length: 3 })[0], null], x.get(0), null, {
        length: 4,
      })[0],
    (x, w) => repeat(12, (y) => pendulum(y, w), x.get(0)),
    [2],
  ],
  cond: [
    (x, w) =>
      pb.cond(
        x.sum().greater(0),
        (y) => y.matmul(w).sin(),
        (y) => y.square(),
        x,
      ),
    (x, w) => pb.where(x.sum().greater(0), x.matmul(w).sin(), x.square()),
    [3],
  ],
};

const loss =
  (f: F): F =>
  (x, w) =>
    f(x, w).sin().sum();
const TRANSFORMS: Record<string, (f: F) => F> = {
  "as it is": (f) => f,
  compiled: (f) => pb.compile(f),
  grad: (f) => pb.grad(loss(f)),
  "compiled grad of a captured tensor": (f) => pb.compile((x, w) => pb.grad((v) => loss(f)(x, v))(w)),
  backward: (f) => (x, w) => ((v) => (loss(f)(x, v).backward(), v.grad))(nn.parameter(w)),
  jvp: (f) => (x, w) => pb.jvp(f, [x, w], [x.cos(), w.cos()])[1],
  "second derivative": (f) => pb.grad(loss(pb.grad(loss(f)))),
  vmap: (f) => (x, w) => pb.vmap(f, { inAxes: [0, null] })(pb.stack([x, x.neg()]), w),
};

describe.each(ENGINES)("on %s", (engine) => {
  beforeAll(() => pb.configure({ engine }));

  describe.each(Object.entries(PAIRS))("%s", (_, [traced, plain, widths]) => {
    test.each(Object.entries(TRANSFORMS))("%s", (_, transform) => {
      for (const width of widths) {
        pb.manualSeed(width);
        const [x, w] = [9, width].map((rows) => pb.randn([rows, width], { dtype: "float64" }).div(Math.sqrt(width)));
        assertClose(transform(traced)(x, w), transform(plain)(x, w), 1e-10);
      }
    });
  });

  test("whileLoop stops each entry of a batch on its own, and has tangents", () => {
    const double = (start: pb.Tensor) =>
      pb.whileLoop(
        (x) => x.less(100),
        (x) => x.mul(2),
        start,
      );
    expect(
      pb
        .compile(pb.vmap(double))(pb.tensor([1, 30, 200]))
        .toArray(),
    ).toEqual([128, 120, 200]);
    expect(pb.jvp(double, [pb.tensor(30)], [pb.tensor(1)])[1].item()).toBe(4);
    expect(() => pb.grad(double)(pb.tensor(1))).toThrow("scan");
  });

  test("each pass draws its own numbers, as a plain loop does", () => {
    pb.manualSeed(1);
    const expected = pb.stack([0, 1, 2].map(() => pb.rand([4])));
    pb.manualSeed(1);
    assertClose(pb.scan((carry) => [carry, pb.rand([4])], 0, null, { length: 3 })[1], expected, 0);
  });

  test("only the chosen branch has effects, or throws", () => {
    const [table, count] = [pb.tensor([5, 6]), pb.zeros([])];
    const lookUp = pb.compile((i: pb.Tensor) =>
      pb.cond(
        i.less(2),
        () => table.take(i, 0),
        () => (count.set(count.add(1)), table.sum()),
      ),
    );
    expect([1, 7, 0].map((i) => lookUp(pb.tensor(i, { dtype: "int32" })).item())).toEqual([6, 11, 5]);
    expect(count.item()).toBe(1);
  });
});

test("a body is traced once, and a recurrent layer's graph does not grow with its sequence", () => {
  const body = vi.fn((sum: pb.Tensor, x: pb.Tensor) => [sum.add(x), null] as const);
  expect(pb.scan(body, 0, pb.ones([100]))[0].item()).toBe(100);
  expect(body).toHaveBeenCalledOnce();
  const gru = new nn.GRU(4, 4);
  const f = pb.compile((x: pb.Tensor) => gru.forward(x)[0]);
  const [short, long] = [10, 50].map((length) => (f(pb.ones([length, 2, 4])), f.explain().split("\n").length));
  expect(long).toBe(short);
});

test("a scan of no passes gives its start and empty results", () => {
  const [carry, ys] = pb.scan((c, x) => [c.add(x), c], pb.ones([2]), pb.zeros([0, 2]));
  expect([carry.toArray(), ys.shape]).toEqual([
    [1, 1],
    [0, 2],
  ]);
});

test.each<[() => unknown, string]>([
  [() => pb.scan((c) => [c, null], 0), "the option length"],
  [() => pb.scan((c) => [c, null], 0, [pb.ones([2]), pb.ones([3])]), "one length"],
  [() => pb.scan((c) => c as never, 0, pb.ones([2])), "[carry, y]"],
  [() => pb.scan((c) => [c.reshape(1), null], 0, pb.ones([2])), "the same form"],
  [
    () =>
      pb.whileLoop(
        (x) => x.less(2),
        (x) => x,
        pb.ones([2]),
      ),
    "0-d",
  ],
  [
    () =>
      pb.cond(
        true,
        () => pb.ones([1]),
        () => pb.ones([2]),
      ),
    "the results of the branches",
  ],
  [() => pb.scan((c) => [c, null], 0, [1, 2]), "use pb.tensor()"],
  [() => pb.scan((c, x) => [c.add(x), null], 0, pb.array([1, 2])), "A bare number has the default dtype"],
  [() => pb.scan((c, x) => [c.add(x), null], 0, pb.tensor([1, null])), "only the second has a mask"],
  [() => pb.cond(false, String, () => "other"), "may differ only in tensors and numbers"],
  [
    () => pb.cond(false, () => nn.parameter([1]).zeroGrad(), Function.prototype as () => void),
    "cannot be assigned or reset",
  ],
  [() => ((w) => pb.scan((c) => [c, w.grad], 0, null, { length: 1 }))(nn.parameter([1])), "read for the first time"],
])("misuse %# is refused", (misuse, message) => expect(misuse).toThrow(message));

test("under vmap, a branch may write to a tensor that it made", () => {
  const scaled = (x: pb.Tensor) => ((table) => (table.set(3, 0), x.mul(table.sum())))(pb.tensor([1, 2]));
  const f = pb.vmap((x) => pb.cond(x.greater(0), scaled, pb.neg, x));
  expect(f(pb.tensor([1, -2])).toArray()).toEqual([5, 2]);
});

test("an Op under vmap in a body has what it kept for its backward", () => {
  class Square extends Op {
    x!: pb.Tensor;
    forward(x: pb.Tensor) {
      return (this.x = x).square();
    }
    backward(grad: pb.Tensor) {
      return grad.mul(this.x).mul(2);
    }
  }
  const squares = pb.vmap((x) => new Square().call(x));
  const fourthPowers = (x: pb.Tensor) => pb.scan((y) => [squares(y), null], x, null, { length: 2 })[0].sum();
  expect(
    pb
      .grad(fourthPowers)(pb.tensor([1, 2]))
      .toArray(),
  ).toEqual([4, 32]);
});

test("under vmap, an entry is not checked by a branch or a pass that it does not take", () => {
  const table = pb.tensor([1, 2, 3]);
  const lookUp = pb.vmap((i) =>
    pb.cond(
      i.less(3),
      () => table.get(i),
      () => pb.tensor(0),
    ),
  );
  const sumFrom = pb.vmap(
    (start) =>
      pb.whileLoop(
        ({ i }) => i.less(3),
        ({ i, sum }) => ({ i: i.add(1), sum: sum.add(table.get(i)) }),
        { i: start, sum: 0 },
      ).sum,
  );
  const places = pb.tensor([0, 2, 5]);
  expect(lookUp(places).toArray()).toEqual([1, 3, 0]);
  expect(pb.compile(sumFrom)(places).toArray()).toEqual([6, 3, 0]);
  expect(() => lookUp(pb.tensor([0, -4]))).toThrow("out of range");
});

test.each([3, 40])("a body of %i × 40 sines stays within the limits of a wasm function", (width) => {
  pb.configure({ engine: "wasm" });
  const start = pb.linspace(0.1, 1, width, { dtype: "float64" });
  const body = (x: pb.Tensor) => repeat(40, (y) => y.sin(), x);
  assertClose(pb.scan((x) => [body(x), null], start, null, { length: 8 })[0], repeat(8, body, start), 1e-12);
});
