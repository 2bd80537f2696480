// Large elementwise results are computed when they are used. Nothing that a program does in between may show that.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { SGD } from "pullback/optim";
import { describe, expect, test } from "vitest";
import { ENGINES } from "../support/tensors.js";

const SIZE = 2 ** 19;
const rangeOf = (x: pb.Tensor) => [x.min().item(), x.max().item()];

const WRITES: Record<string, (x: pb.Tensor) => unknown> = {
  set: (x) => x.set(7),
  "set of one entry": (x) => x.set(7, 5),
  "set by index": (x) => x.set(7, pb.tensor([3, 9], { dtype: "int32" })),
  "set of a view": (x) => x.detach().get("::2").set(7),
  data: (x) => x.data.fill(7),
  "an assignment to data": (x) => (x.data = new Float32Array(SIZE)),
  "a compiled function": (x) => pb.compile(() => void x.set(7))(),
  "a loop": (x) => pb.scan((c) => (x.set(7), [c, null]), 0, null, { length: 2 }),
  "an optimizer": (x) => (x.sum().backward(), new SGD([x], { lr: 1 }).step()),
  loadStateDict: (x) => Object.assign(new nn.Identity(), { x }).loadStateDict({ x: pb.zeros([SIZE]) }),
};

describe.each(ENGINES.slice(0, 2))("on %s", (engine) => {
  test.each(Object.entries(WRITES))("results keep their values after a write by %s", (_, write) => {
    pb.configure({ engine });
    const x = nn.parameter(pb.ones([SIZE]));
    const [fused, total, unused] = pb.noGrad(() => ((y) => [y, y.add(1).sum(), x.mul(3)])(x.mul(2)));
    expect(fused.storage.deferred).not.toBeNull();
    write(x);
    expect([rangeOf(fused), total.item(), rangeOf(unused)]).toEqual([[2, 2], 3 * SIZE, [3, 3]]);
  });

  test.each(["float32", "float64", "bfloat16", "int32"] as const)(
    "a chain in %s has the very bits of its steps",
    (dtype) => {
      pb.configure({ engine });
      const [x, y] = [0, 1].map(() => pb.randn([SIZE]).mul(9).astype(dtype));
      const chain = (step: (z: pb.Tensor) => pb.Tensor) =>
        step(
          step(step(step(x.mul(y)).add(x)).mul(0.3))
            .tanh()
            .sub(y),
        );
      expect(
        pb.arrayEqual(
          chain((z) => z),
          chain((z) => (z.data, z)),
        ),
      ).toBe(true);
    },
  );
});

test("an array that the program already holds is read at once", () => {
  const x = pb.ones([SIZE]);
  const { data } = x;
  const y = x.mul(2);
  data.fill(7);
  expect(rangeOf(y)).toEqual([2, 2]);
});

test("a result that nothing uses is computed when others follow, or when the task ends", async () => {
  const x = pb.ones([SIZE]);
  const results = Array.from({ length: 5 }, (_, i) => x.add(i));
  const countWaiting = () => results.filter(({ storage }) => storage.deferred).length;
  expect(countWaiting()).toBe(3);
  await null;
  expect(countWaiting()).toBe(0);
});
