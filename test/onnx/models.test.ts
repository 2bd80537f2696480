// Each row is a graph beside the same computation in the library's own ops.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as onnx from "pullback/onnx";
import * as optim from "pullback/optim";
import { describe, expect, test } from "vitest";
import { assertClose, ENGINES } from "../support/tensors.js";
import { file, graph, ints, localFunction, node, type Sketch, stored } from "./build.js";

interface Row extends Sketch {
  opset?: number;
  functions?: Uint8Array[];
  /** The shapes of x to try. */
  shapes: number[][];
  reference(x: pb.Tensor, weights: Record<string, pb.Tensor>): pb.Tensor;
}

pb.manualSeed(3);
const normal = (...shape: number[]) => pb.randn(shape);
const constant = (name: string, value: pb.TensorLike) => node(`${name} = Constant()`, { value: pb.tensor(value) });
const body = (inputs: string[], nodes: Sketch["nodes"], outputs: string[]) => graph({ inputs, nodes, outputs });

function lstmReference(x: pb.Tensor, { w, r }: Record<string, pb.Tensor>): pb.Tensor {
  let [h, c] = [pb.zeros([x.shape[1], 2]), pb.zeros([x.shape[1], 2])];
  for (const step of x.flip(0)) {
    const [i, o, f, g] = step
      .matmul(w.get(0).T)
      .add(h.matmul(r.get(0).T))
      .split(4, 1);
    c = f.sigmoid().mul(c).add(i.sigmoid().mul(g.tanh()));
    h = o.sigmoid().mul(c.tanh());
  }
  return h.unsqueeze(0);
}

const ROWS: Record<string, Row> = {
  "a convolutional net with an open batch": {
    nodes: [
      node("a = Conv(x, w, b)", { pads: [1, 0, 0, 1], strides: [2, 1] }),
      node("n = BatchNormalization(a, scale, shift, mean, variance)", { epsilon: 0.25 }),
      "r = Relu(n)",
      node("p = MaxPool(r)", { kernel_shape: [2, 2], strides: [2, 2], ceil_mode: 1 }),
      node("batch = Shape(p)", { end: 1 }),
      node("shape = Concat(batch, rest)", { axis: 0 }),
      "y = Reshape(p, shape)",
    ],
    weights: {
      w: normal(3, 2, 2, 2),
      b: normal(3),
      scale: normal(3),
      shift: normal(3),
      mean: normal(3),
      variance: pb.rand([3]),
      rest: ints([-1]),
    },
    shapes: [
      [1, 2, 6, 5],
      [3, 2, 4, 4],
    ],
    reference(x, { w, b, ...given }) {
      const [scale, shift, mean, variance] = ["scale", "shift", "mean", "variance"].map((key) =>
        given[key].reshape(3, 1, 1),
      );
      const a = nn.conv2d(
        x.pad([
          [0, 0],
          [0, 0],
          [1, 0],
          [0, 1],
        ]),
        w,
        b,
        { stride: [2, 1] },
      );
      const n = a.sub(mean).div(variance.add(0.25).sqrt()).mul(scale).add(shift);
      return nn.maxPool2d(n.relu(), 2, { ceilMode: true }).reshape(x.shape[0], -1);
    },
  },
  "layer norm, attention and GELU in pieces": {
    opset: 11,
    nodes: [
      ...Object.entries({ two: 2, one: 1, half: 0.5, root: Math.SQRT2, eps: 0.125 }).map((entry) => constant(...entry)),
      node("m = ReduceMean(x)", { axes: [-1] }),
      "d = Sub(x, m)",
      "d2 = Pow(d, two)",
      node("v = ReduceMean(d2)", { axes: [-1] }),
      "ve = Add(v, eps)",
      "s = Sqrt(ve)",
      "z = Div(d, s)",
      "zg = Mul(z, gain)",
      "n = Add(zg, shift)",
      node("k = Transpose(x)", { perm: [0, 2, 1] }),
      "qk = MatMul(n, k)",
      "scaled = Div(qk, two)",
      "scores = Add(scaled, mask)",
      node("p = Softmax(scores)", { axis: 2 }),
      "a = MatMul(p, x)",
      "u = Div(a, root)",
      "e = Erf(u)",
      "e1 = Add(e, one)",
      "ae = Mul(a, e1)",
      "y = Mul(ae, half)",
    ],
    weights: { gain: normal(4), shift: normal(4), mask: normal(3) },
    shapes: [[2, 3, 4]],
    reference(x, { gain, shift, mask }) {
      const n = x
        .sub(x.mean(-1, { keepdims: true }))
        .div(x.var(-1, { keepdims: true }).add(0.125).sqrt())
        .mul(gain)
        .add(shift);
      return nn.gelu(n.matmul(x.swapaxes(1, 2)).div(2).add(mask).softmax().matmul(x));
    },
  },
  "attention whose softmax is over another axis": {
    nodes: ["s = MatMul(x, k)", node("p = Softmax(s)", { axis: 0 }), "y = MatMul(p, v)"],
    weights: { k: normal(2, 4), v: normal(4, 2) },
    shapes: [[3, 2]],
    reference: (x, { k, v }) => x.matmul(k).softmax(0).matmul(v),
  },
  "attention with a row that a huge finite mask hides": {
    nodes: [
      constant("mask", [[0], [-3.4028234e38]]),
      "s = MatMul(x, k)",
      "m = Add(s, mask)",
      "p = Softmax(m)",
      "y = MatMul(p, v)",
    ],
    weights: { k: normal(2, 4), v: normal(4, 2) },
    shapes: [[2, 2]],
    reference: (x, { k, v }) =>
      x
        .matmul(k)
        .add([[0], [-3.4028234e38]])
        .softmax()
        .matmul(v),
  },
  "a branch on a value": {
    nodes: [
      constant("zero", 0),
      node("total = ReduceSum(x)", { keepdims: 0 }),
      "isUp = Greater(total, zero)",
      node("y = If(isUp)", {
        then_branch: body([], ["a = Mul(x, w)"], ["a"]),
        else_branch: body([], ["a = Sub(w, x)"], ["a"]),
      }),
    ],
    weights: { w: normal(2) },
    shapes: [[2], [2], [2], [2], [2]],
    reference: (x, { w }) => (x.sum().item() > 0 ? x.mul(w) : w.sub(x)),
  },
  "a loop over an open size": {
    nodes: [
      "sizes = Shape(x)",
      "count = Gather(sizes, first)",
      node("h, y = Loop(count, , start)", {
        body: body(
          ["i: int64", "go: bool", "h"],
          ["row = Gather(x, i)", "sum = Add(h, row)", "next = Tanh(sum)"],
          ["go: bool", "next", "sum"],
        ),
      }),
    ],
    weights: { first: ints(0), start: normal(2) },
    shapes: [
      [1, 2],
      [4, 2],
    ],
    reference(x, { start }) {
      const sums: pb.Tensor[] = [];
      for (const row of x) sums.push(row.add(sums.at(-1)?.tanh() ?? start));
      return pb.stack(sums);
    },
  },
  "a loop that ends by its values": {
    nodes: [
      constant("yes", true),
      constant("enough", 9),
      node("y = Loop(most, yes, x)", {
        body: body(
          ["i: int64", "go: bool", "h"],
          [
            "size = Abs(h)",
            "next = Add(size, step)",
            node("total = ReduceSum(next)", { keepdims: 0 }),
            "more = Less(total, enough)",
          ],
          ["more: bool", "next"],
        ),
      }),
    ],
    weights: { most: ints(5), step: pb.tensor([1]) },
    shapes: [[1], [3]],
    reference(x, { step }) {
      let h = x.abs().add(step);
      for (let i = 1; i < 5 && h.sum().item() < 9; i++) h = h.abs().add(step);
      return h;
    },
  },
  "a scan backward along the columns": {
    nodes: [
      node("last, y = Scan(start, x)", {
        body: body(["h", "column"], ["next = Mul(h, column)"], ["next", "next"]),
        num_scan_inputs: 1,
        scan_input_axes: [1],
        scan_input_directions: [1],
        scan_output_axes: [1],
      }),
    ],
    weights: { start: normal(2) },
    shapes: [[2, 3]],
    reference: (x, { start }) => x.flip(1).cumprod(1).mul(start.unsqueeze(1)),
  },
  "an LSTM": {
    nodes: [node(", y = LSTM(x, w, r)", { direction: "reverse" })],
    weights: { w: normal(1, 8, 3), r: normal(1, 8, 2) },
    shapes: [[4, 2, 3]],
    reference: lstmReference,
  },
  "functions that the file defines, out of order": {
    nodes: [node("y = local.Twice(a)", { slope: 0.5 }), "a = Mul(x, w)"],
    functions: [localFunction("Twice", [node("t = LeakyRelu(x)", { alpha: "@slope" }), "y = Add(t, t)"])],
    weights: { w: normal(3) },
    shapes: [[3]],
    reference: (x, { w }) => nn.leakyRelu(x.mul(w), 0.5).mul(2),
  },
  "a scatter that keeps the largest": {
    nodes: [node("y = ScatterElements(w, at, x)", { reduction: "max" })],
    weights: { w: normal(2), at: ints([1, -1, 1]) },
    shapes: [[3]],
    reference: (x, { w }) => pb.stack([w.get(0), x.max().maximum(w.get(1))]),
  },
  "weights of 16 and of 4 bits": {
    nodes: [
      node("wide = Cast(half)", { to: 1 }),
      "w = DequantizeLinear(packed, scale)",
      "a = Mul(x, w)",
      "y = Add(a, wide)",
    ],
    weights: {
      half: pb.tensor([1, 2, 3], { dtype: "float16" }),
      packed: stored(22, [3], [9, Uint8Array.of(0xf2, 0x08)]),
      scale: pb.tensor(0.5),
    },
    shapes: [[3]],
    reference: (x, { half }) => x.mul([1, -0.5, -4]).add(half),
  },
};

describe.each(Object.entries(ROWS))("%s", (_, row) => {
  test.each(ENGINES)("has the values and gradients of its reference on %s, eager and compiled", async (engine) => {
    pb.configure({ engine });
    const model = await onnx.load(file(row, row));
    const weights = Object.fromEntries([...model.namedParameters(), ...model.namedBuffers()]);
    const forward = (x: pb.Tensor) => model.forward({ x }).y;
    const compiled = pb.compile(forward);
    for (const shape of row.shapes) {
      const x = pb.randn(shape, { requiresGrad: true });
      const resultsOf = (f: typeof forward) => {
        const leaves = [x, ...model.parameters()];
        for (const leaf of leaves) leaf.zeroGrad();
        const y = f(x);
        y.sin().sum().backward();
        return [y, ...leaves.map((leaf) => leaf.grad.clone())];
      };
      const expected = resultsOf((given) => row.reference(given, weights));
      for (const f of [forward, compiled])
        for (const [i, actual] of resultsOf(f).entries()) assertClose(actual, expected[i], 1e-4);
      assertClose(
        pb.noGrad(() => compiled(x)),
        expected[0],
        1e-4,
      );
    }
  });
});

const NET = ROWS["a convolutional net with an open batch"];

test("weights are parameters, statistics are buffers, and shapes and plain numbers are neither", async () => {
  const weights = {
    ...NET.weights,
    val_7: pb.tensor(1e-5),
    logit_scale: pb.tensor(2),
    "h.gain_1": pb.tensor(3),
    zoom: pb.tensor([1, 2]),
  };
  const model = await onnx.load(file({ nodes: [...NET.nodes, "big = Resize(y, , zoom)"], weights }));
  expect(model.namedParameters().map(([key]) => key)).toEqual(["w", "b", "scale", "shift", "logit_scale", "h.gain_1"]);
  expect(model.namedBuffers().map(([key]) => key)).toEqual(["mean", "variance"]);
});

test("inputs are described, converted and checked, and inner values can be asked for", async () => {
  const model = await onnx.load(
    file({
      inputs: ["ids: int64[batch, 2]", "x"],
      nodes: ["rows = Gather(table, ids)", "y = Mul(rows, x)"],
      weights: { table: pb.tensor([5, 6]) },
    }),
  );
  expect(model.inputs[0]).toEqual({ name: "ids", dtype: "int64", shape: ["batch", 2] });
  expect(model.forward({ ids: [[1, 0]], x: 2 }).y.toArray()).toEqual([[12, 10]]);
  expect(model.forward({ ids: pb.arange(2).reshape(1, 2) }, { outputs: ["rows"] }).rows.toArray()).toEqual([[5, 6]]);
  expect(() => model.forward({ ids: [[1, 0]] })).toThrow(/inputs \["x"\] are missing/);
  expect(() => model.forward({ ids: [1, 0], x: 1 })).toThrow(/must have the shape \["batch", 2\]/);
  expect(() => model.forward({ ids: pb.ones([1, 2]), x: 1 })).toThrow(/must be int64/);
  expect(() => model.forward({ ids: [[1, 0]], x: 1, z: 1 })).toThrow(/no input "z"/);
  expect(() => model.forward({ ids: [[1, 2]], x: 1 })).toThrow(/^Gather: /);
  expect(() => model.forward({}, { outputs: ["nothing"] })).toThrow(/no value named "nothing"/);
});

test("a result never shares memory with a constant of the model", async () => {
  const model = await onnx.load(file({ inputs: [], nodes: [constant("y", [1, 2])] }));
  model.forward({}).y.set(0);
  expect(model.forward({}).y.toArray()).toEqual([1, 2]);
});

test("dynamic quantization multiplies exactly", async () => {
  const model = await onnx.load(
    file({
      nodes: ["q, scale, zero = DynamicQuantizeLinear(x)", "y = MatMulInteger(q, w, zero)"],
      weights: { w: pb.tensor([[100], [-7], [1]], { dtype: "int8" }) },
      outputs: ["y: int32", "scale"],
    }),
  );
  const { y, scale } = model.forward({ x: [[-110, 400, 5]] });
  expect([y.dtype, y.item(), scale.item()]).toEqual(["int32", -55 * 100 - 200 * 7 + 2, 2]);
});

test("a model that has run before is traced once for each shape", async () => {
  const model = await onnx.load(file(NET));
  let traces = 0;
  const fast = pb.compile((x: pb.Tensor) => {
    traces++;
    return model.forward({ x }).y;
  });
  for (const batch of [1, 2, 1, 2])
    for (const run of [(x: pb.Tensor) => model.forward({ x }), fast]) run(pb.ones([batch, 2, 4, 4]));
  expect(traces).toBe(2);
});

test("a clone trains by itself under compile, in float64 too, and maps over a batch", async () => {
  pb.configure({ engine: ENGINES[0] });
  const original = await onnx.load(file(NET));
  const model = nn.clone(original).astype("float64");
  const x = pb.randn([2, 2, 4, 4], { dtype: "float64" });
  const before = original.forward({ x }).y;
  const optimizer = new optim.Adam(model.parameters(), { lr: 0.05 });
  const step = pb.compile(() => {
    optimizer.zeroGrad();
    const loss = model.forward({ x }).y.square().mean();
    loss.backward();
    optimizer.step();
    return loss;
  });
  const losses = Array.from({ length: 20 }, () => step().item());
  expect(losses[19]).toBeLessThan(losses[0] / 2);
  assertClose(original.forward({ x }).y, before, 0);
  assertClose(
    pb.vmap((one: pb.Tensor) => model.forward({ x: one.unsqueeze(0) }).y.get(0))(x),
    model.forward({ x }).y,
    1e-10,
  );
});
