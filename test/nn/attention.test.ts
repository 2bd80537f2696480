// Attention's kernels against its definition in float64. The table of networks has its derivatives of higher order.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { beforeAll, describe, expect, test } from "vitest";
import { testTable } from "../ops/harness.js";
import { assertClose, ENGINES } from "../support/tensors.js";

function definition(q, k, v, { attnMask, isCausal, dropoutP = 0 }: nn.AttentionOptions & { attnMask?: any }) {
  const [keys, values] = [k, v].map((x) => x.repeat(q.shape.at(-3) / x.shape.at(-3), -3));
  let scores = q.matmul(keys.swapaxes(-1, -2)).div(Math.sqrt(q.shape.at(-1)));
  if (attnMask) scores = scores.add(attnMask.dtype === "bool" ? attnMask.astype("float64").log() : attnMask);
  if (isCausal) scores = scores.add(pb.ones(scores.shape.slice(-2)).tril().log());
  const weights = scores.exp();
  return nn
    .dropout(weights.div(weights.sum(-1, { keepdims: true }).clip(1e-100, null)), dropoutP, { training: true })
    .matmul(values);
}

const grid = (queries: number, keys: number) => [pb.arange(queries).unsqueeze(1), pb.arange(keys)];

const MASKS: Record<string, (queries: number, keys: number) => nn.AttentionOptions> = {
  none: () => ({}),
  causal: () => ({ isCausal: true }),
  "a filled part of a cache": (queries, keys) => {
    const [query, key] = grid(queries, keys);
    return { attnMask: key.lessEqual(query.add(37)) };
  },
  "a window and the first keys": (queries, keys) => {
    const [query, key] = grid(queries, keys);
    return { attnMask: key.sub(query.add(110)).abs().less(9).logicalOr(key.less(2)) };
  },
  "floats, transposed, with blind strips": (queries, keys) => {
    const [query, key] = grid(queries, keys);
    return { attnMask: pb.randn([keys, queries]).maskedFill(key.less(70).logicalOr(query.greater(20)).T, -Infinity).T };
  },
  "padding for each sequence, and causal": (_, keys) => ({
    attnMask: pb.arange(keys).greaterEqual(pb.tensor([0, 33]).reshape(2, 1, 1, 1)),
    isCausal: true,
  }),
  "whole queries hidden": (queries) => ({ attnMask: pb.arange(queries).mod(3).equal(0).unsqueeze(1) }),
  "dropout in runs": (queries, keys) => ({ ...MASKS["a window and the first keys"](queries, keys), dropoutP: 0.3 }),
  dropout: () => ({ dropoutP: 0.5 }),
};

function withGradients(attend, inputs: pb.Tensor[], options): pb.Tensor[] {
  pb.manualSeed(5);
  const leaves = inputs.map((x) => pb.tensor(x, { requiresGrad: true }));
  const y = attend(...leaves, options);
  y.backward(pb.arange(y.size).mod(7).sub(3).div(4).reshape(y.shape));
  return [y, ...leaves.map((x) => x.grad)];
}

const attend = (q, k, v, options) => nn.scaledDotProductAttention(q, k, v, { ...options, enableGqa: true });

const DTYPES = [
  [["float32", "float32", "float32"], 1e-5],
  [["float64", "float64", "float64"], 1e-10],
  [["bfloat16", "bfloat16", "bfloat16"], 2e-2],
  [["float32", "float16", "bfloat16"], 2e-2],
] as const;

describe.each(Object.entries(MASKS))("attention with %s", (_, optionsFor) => {
  test.each([1, 39])("and %i queries", (queries) => {
    pb.configure({ engine: ENGINES[0] });
    pb.manualSeed(2);
    const shapes = [
      [2, 4, queries, 10],
      [2, 2, 135, 10],
      [1, 2, 135, 19],
    ];
    // These values are exact in every dtype.
    const inputs = shapes.map((shape) => pb.randint(-32, 32, shape).astype("float64").div(32));
    const options = optionsFor(queries, 135);
    const expected = withGradients(definition, inputs, options);
    for (const engine of ENGINES) {
      pb.configure({ engine });
      for (const [dtypes, tolerance] of DTYPES.slice(0, engine === "js" ? 1 : undefined)) {
        const actual = withGradients(
          attend,
          inputs.map((x, i) => x.astype(dtypes[i])),
          options,
        );
        expect(actual.map((x) => x.dtype)).toEqual([dtypes[0], ...dtypes]);
        for (const [i, x] of actual.entries()) {
          assertClose(
            x,
            expected[i],
            i === 0 && dtypes[0] === "float32" ? 1e-5 : tolerance,
            `result ${i} in ${dtypes} on ${engine}`,
          );
        }
      }
    }
  });
});

describe("attention", () => {
  beforeAll(() => pb.configure({ engine: ENGINES[0] }));

  test("never reads the blocks of a cache that the mask hides", () => {
    const [q, cache] = [pb.randn([2, 1, 8]), pb.randn([1, 2048, 8])];
    const expected = attend(q, cache.get(":", ":40"), cache.get(":", ":40"), {});
    cache.set(Number.NaN, ":", "64:");
    assertClose(attend(q, cache, cache, { attnMask: pb.arange(2048).less(40) }), expected, 1e-6);
  });

  test("compiled, it reads repeated heads from the cache, unless that has changed since", () => {
    const [q, attnMask] = [pb.randn([2, 6, 3, 8]), pb.rand([3, 40]).less(0.7)];
    for (const isChanged of [false, true]) {
      const [k, v] = [pb.randn([2, 2, 40, 8]), pb.randn([2, 2, 40, 5])];
      pb.manualSeed(1);
      const expected = attend(q, k, v, { attnMask, dropoutP: 0.2 });
      const compiled = pb.compile(() => {
        const [keys, values] = [k, v].map((x) => pb.repeat(x, 3, 1));
        if (isChanged) v.set(0);
        return nn.scaledDotProductAttention(q, keys, values, { attnMask, dropoutP: 0.2 });
      });
      pb.manualSeed(1);
      assertClose(compiled(), expected, 1e-6);
      expect(compiled.explain().includes("→ float32[2, 2, 3, 40, 8]")).toBe(isChanged);
    }
    expect(() => nn.scaledDotProductAttention(q, q.get(":", ":2"), q.get(":", ":2"))).toThrow(/enableGqa/);
  });

  test("takes keys and values with different numbers of heads", () => {
    const [q, k, v] = [6, 2, 3].map((heads) => pb.randn([heads, 5, 4]));
    assertClose(attend(q, k, v, {}), definition(q, k, v, {}), 1e-5);
  });

  test("draws anew in each run of a compiled function, as it does eagerly", () => {
    const x = pb.randn([2, 9, 4]);
    const f = (y: pb.Tensor) => attend(y, y, y, { dropoutP: 0.4 });
    const [eager, compiled] = [f, pb.compile(f)].map((g) => {
      pb.manualSeed(1);
      return pb.stack([g(x), g(x)]);
    });
    assertClose(compiled, eager, 1e-6);
    expect(pb.allclose(eager.get(0), eager.get(1))).toBe(false);
  });

  test("refuses masks of integers, and heads that do not divide", () => {
    const x = pb.zeros([3, 2, 4]);
    const attnMask = pb.tensor([1, 0], { dtype: "int64" });
    expect(() => attend(x, x, x, { attnMask })).toThrow(/astype\("bool"\)/);
    const layer = new nn.MultiheadAttention(4, 2);
    expect(() => layer.forward(x.get(0), x.get(0), x.get(0), { keyPaddingMask: attnMask })).toThrow(/equal\(0\)/);
    expect(() => attend(x, x.get(":2"), x.get(":2"), {})).toThrow(/must divide/);
    expect(() => nn.scaledDotProductAttention(pb.zeros([4, 2, 4]), x.get(":2"), x.get(":2"))).toThrow(pb.TensorError);
  });
});

testTable({
  "grouped attention": {
    op: (q, k, v) => attend(q, k, v, { isCausal: true }),
    shapes: [
      [4, 2, 2],
      [2, 3, 2],
      [2, 3, 1],
    ],
  },
});
