import * as pb from "pullback";
import * as io from "pullback/io";
import * as nn from "pullback/nn";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { currentEngine } from "../../src/engines/select.js";
import { assertClose, ENGINES, scrambled } from "../support/tensors.js";

/** The weights that the stored tensors stand for, by the layout that the manual gives. */
function decode({ codes, scales, shared, bits, groupSize }, columns: number): pb.Tensor {
  const [words, factors] = [codes.toArray(), scales.toArray()];
  const entry = (row: number, column: number) => {
    const code = (words[row][(column * bits) >> 5] >>> ((column * bits) % 32)) % 2 ** bits;
    return factors[row][Math.floor(column / groupSize)] * (code - 2 ** (bits - 1));
  };
  const values = pb.array(words.map((_, row) => Array.from({ length: columns }, (_, column) => entry(row, column))));
  return shared ? values.mul(shared.spread).add(shared.loadings.T.astype("float64").matmul(shared.components)) : values;
}

const relativeError = (actual: pb.Tensor, expected: pb.Tensor) =>
  actual.astype("float64").sub(expected).norm().div(expected.norm()).item();

class Tied extends nn.Module {
  embed = new nn.Embedding(70, 64);
  blocks = new nn.Sequential(new nn.Linear(64, 70), new nn.ReLU(), new nn.Linear(70, 64, { bias: false }));
  head = Object.assign(new nn.Linear(64, 70, { bias: false }), { weight: this.embed.weight });
  forward(ids: pb.TensorLike) {
    return this.head.forward(this.blocks.forward(this.embed.forward(ids)));
  }
}

describe.each(ENGINES)("quantized layers on %s", (engine) => {
  beforeAll(() => pb.configure({ engine }));

  describe.each([8, 4] as const)("at %i bits", (bits) => {
    test.each([
      [32, 5, 3],
      [32, 200, 53],
      [8, 75, 9],
      [16, 128, 48],
      [256, 300, 7],
    ])("in groups of %i, from %i to %i", (groupSize, inputs, outputs) => {
      pb.manualSeed(1);
      const original = new nn.Linear(inputs, outputs);
      const layer = new nn.QuantizedLinear(original, { bits, groupSize });
      const weight = decode(layer, inputs);
      assertClose(layer.weight, weight, 1e-7);
      expect(relativeError(weight, original.weight)).toBeLessThan(1.3 / 2 ** bits);
      for (const rows of [1, 3, 11]) {
        const x = Object.assign(scrambled(pb.randn([rows, inputs])), { requiresGrad: true });
        const [y, dy] = [layer.forward(x), pb.randn([rows, outputs])];
        y.backward(dy);
        assertClose(y, x.matmul(weight.T).add(original.bias!), 1e-4, `${rows} rows`);
        assertClose(x.grad!, dy.matmul(weight), 1e-5, `the gradient of ${rows} rows`);
      }
    });

    test.skipIf(engine === "js").each([
      [32, 1110, 70],
      [8, 250, 270],
      [2048, 2100, 33],
    ])("a long prompt, in groups of %i, from %i to %i", (groupSize, inputs, outputs) => {
      const layer = new nn.QuantizedLinear(new nn.Linear(inputs, outputs, { bias: false }), { bits, groupSize });
      // These are exact in bfloat16, so a matrix unit rounds only the weights.
      const [x, weight] = [pb.randn([70, inputs]).astype("bfloat16").astype("float32"), decode(layer, inputs)];
      const seen = currentEngine().target.hasMatrixUnit ? weight.astype("bfloat16").astype("float64") : weight;
      assertClose(layer.forward(x), x.matmul(seen.T), 1e-4);
    });

    test.each([1, 6])("keeps each of %i rows to itself, whatever its size", (rows) => {
      const original = new nn.Linear(40, 5, { bias: false });
      pb.noGrad(() => original.weight.set(Number.NaN, 3, 0).set(original.weight.get(1).mul(1e-12), 1));
      const layer = new nn.QuantizedLinear(original, { bits });
      for (const size of [0, 1e-20, 1e20]) {
        const x = pb.randn([rows, 40]).mul(size);
        const [y, expected] = [layer.forward(x), x.matmul(decode(layer, 40).T)];
        expect(y.isnan().all(0).toArray()).toEqual([false, false, false, true, false]);
        for (const [column, unit] of [
          [0, size],
          [1, size * 1e-12],
          [2, size],
          [4, size],
        ]) {
          assertClose(y.get(":", column), expected.get(":", column), 1e-4, `column ${column} at ${size}`, unit);
        }
      }
      const spoilt = layer.forward(pb.ones([rows + 1, 40]).with(Number.NaN, 0, 39));
      expect(spoilt.get(":", 0).isnan().toArray()).toEqual([true, ...Array(rows).fill(false)]);
    });

    test("a table keeps its columns that are almost constant", () => {
      pb.manualSeed(3);
      const table = new nn.Embedding(130, 131);
      pb.noGrad(() => table.weight.set(pb.randn([130]).mul(0.02).add(2), ":", 7));
      const layer = new nn.QuantizedEmbedding(table, { bits });
      const [weight, ids, x] = [
        decode(layer, 131),
        [
          [3, 129],
          [0, 3],
        ],
        pb.randn([2, 131]),
      ];
      assertClose(layer.forward(ids), weight.take(ids, 0), 1e-6);
      assertClose(layer.forward(5), weight.get(5), 1e-6);
      assertClose(layer.asLinear(x), x.matmul(weight.T), 1e-3);
      assertClose(
        pb
          .grad((y: pb.Tensor) => layer.asLinear(y).sum())(x)
          .get(0),
        weight.sum(0),
        1e-4,
      );
      expect(relativeError(weight, table.weight)).toBeLessThan(1.6 / 2 ** bits);
      assertClose(weight.get(":", 7), table.weight.get(":", 7), 0.25 / 2 ** bits, "the column");
      expect(() => layer.forward([130])).toThrow(pb.TensorError);
    });

    test("a table keeps rows of any size apart", () => {
      const table = new nn.Embedding(64, 64, { paddingIdx: 2 });
      pb.noGrad(() => table.weight.set(table.weight.get(3).mul(1e-9), 3).set(Number.NaN, 4, 0));
      const { weight } = new nn.QuantizedEmbedding(table, { bits });
      expect(weight.get(2).abs().max().item()).toBe(0);
      expect(relativeError(weight.get(3), table.weight.get(3))).toBeLessThan(2 / 2 ** bits);
      expect(weight.isnan().any(1).nonzero()[0].toArray()).toEqual([4]);
    });

    test.each(["bfloat16", "float16", "float64"] as const)(
      "follows astype to %s, and works under transforms",
      (dtype) => {
        const layer = new nn.QuantizedLinear(new nn.Linear(64, 20), { bits }).astype(dtype);
        const f = (x: pb.Tensor) => layer.forward(x);
        const [x, weight] = [pb.randn([2, 3, 64]).astype(dtype), decode(layer, 64)];
        const tolerance = dtype === "float64" ? 1e-10 : 1e-2;
        for (const g of [f, pb.compile(f), pb.vmap(f)]) {
          expect(g(x).dtype).toBe(dtype);
          assertClose(g(x), x.matmul(weight.T).add(layer.bias!), tolerance);
        }
        assertClose(pb.jvp(f, [x], [x])[1], x.matmul(weight.T), tolerance);
        assertClose(
          pb
            .grad((y: pb.Tensor) => f(y).sum())(x)
            .get(0, 0),
          weight.sum(0),
          tolerance,
        );
      },
    );
  });

  test("the stored layout never changes", () => {
    const original = new nn.Linear(9, 1, { bias: false });
    pb.noGrad(() => original.weight.set([[1, -2, 4, 0, -4, 0.74, 0.76, 3, -0.5]]));
    const [four, eight] = ([4, 8] as const).map((bits) =>
      new nn.QuantizedLinear(original, { bits, groupSize: 8 }).stateDict(),
    );
    const hex = ({ codes }) => Array.from(codes.data, (word: number) => (word >>> 0).toString(16));
    expect(Object.entries(four).map(([key, x]) => `${key} ${x.dtype}`)).toEqual(["codes int32", "scales bfloat16"]);
    expect([hex(four), four.scales.toArray()]).toEqual([["267f80c6", "88888880"], [[-0.5, 0.0625]]]);
    expect([hex(eight), eight.scales.toArray()]).toEqual([
      ["8000c060", "206868ff", "80808000", "80808080"],
      [[-1 / 32, 1 / 256]],
    ]);
  });
});

describe("quantize", () => {
  beforeAll(() => pb.configure({ engine: ENGINES[0] }));

  test("replaces layers in place, freezes them and keeps ties", () => {
    const model = new Tied().eval();
    const before = model.forward([1, 2, 3]);
    expect(nn.quantize(model)).toBe(model);
    expect(model.embed).toBeInstanceOf(nn.QuantizedEmbedding);
    expect(model.blocks.layers[2]).toBeInstanceOf(nn.QuantizedLinear);
    expect((model.head as any).codes).toBe((model.embed as any).codes);
    expect([model.parameters(), model.head.training]).toEqual([[], false]);
    expect(relativeError(model.forward([1, 2, 3]), before)).toBeLessThan(0.02);
  });

  test("saves and loads through a state dict", () => {
    const model = nn.quantize(new Tied(), { bits: 4 });
    const saved = io.decode(io.encode(model.stateDict(), "safetensors")) as nn.StateDict;
    const blank = (bits: 4 | 8) =>
      nn.quantize(
        nn.skipInit(() => new Tied()),
        { bits },
      );
    assertClose(blank(4).loadStateDict(saved).forward([4, 5]), model.forward([4, 5]), 0);
    expect(() => blank(8).loadStateDict(saved)).toThrow(pb.TensorError);
  });

  test("skip spares a layer, and those tied to it", () => {
    const model = nn.quantize(new Tied(), { skip: (key) => key === "head" || key === "blocks.0" });
    expect(model.namedParameters().map(([key]) => key)).toEqual(["embed.weight", "blocks.0.weight", "blocks.0.bias"]);
  });

  test("leaves a subclass with a forward of its own, and says so", () => {
    class Doubled extends nn.Linear {
      forward(x: pb.Tensor) {
        return super.forward(x).mul(2);
      }
    }
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    expect(nn.quantize(new nn.Sequential(new Doubled(4, 4))).layers[0]).toBeInstanceOf(Doubled);
    expect(warn.mock.calls[0][0]).toMatch(/"0" has a forward/);
    warn.mockRestore();
  });

  test("reaches into built-in layers", () => {
    const [layer, x] = [new nn.TransformerEncoderLayer(16, 2, { dimFeedforward: 32 }).eval(), pb.randn([3, 2, 16])];
    const before = layer.forward(x);
    expect(relativeError(nn.quantize(layer).forward(x), before)).toBeLessThan(0.01);
    expect(layer.linear1).toBeInstanceOf(nn.QuantizedLinear);
  });

  test("refuses bad input, and changes nothing", () => {
    const model = Object.assign(new Tied(), { frozen: Object.freeze([new nn.Linear(2, 2)]) });
    for (const options of [{ bits: 3 }, { groupSize: 24 }, { groupSize: 4 }, { skip: 1 }, { size: 2 }, {}]) {
      expect(() => nn.quantize(model, options as any)).toThrow(pb.TensorError);
    }
    expect(model.embed).toBeInstanceOf(nn.Embedding);
    expect(() => nn.quantize(new nn.Linear(2, 2))).toThrow(/new nn.QuantizedLinear/);
    expect(() => new nn.QuantizedLinear(new nn.Linear(3, 2)).forward([1, 2])).toThrow(/length 3/);
  });
});
