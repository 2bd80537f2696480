// Sequential uses the memory between its layers again. No program may be able to tell.
import * as pb from "pullback";
import * as nn from "pullback/nn";
import { expect, test, vi } from "vitest";
import { assertClose } from "../support/tensors.js";

const makeLayers = () => [
  new nn.Conv2d(2, 8, 3),
  new nn.ReLU(),
  new nn.Dropout(0),
  new nn.MaxPool2d(2),
  new nn.Tanh(),
  new nn.Flatten(),
  new nn.Linear(200, 200),
  new nn.LayerNorm(200),
  new nn.Sigmoid(),
  new nn.Linear(200, 200),
];
const images = pb.randn([16, 2, 12, 12]);
/** Overwrites whatever memory is waiting to be used again. */
const scribble = () => [3200, 12_800].flatMap((size) => Array.from({ length: 12 }, () => pb.full([size], Number.NaN)));

const USES: Record<string, (f: (x: pb.Tensor) => pb.Tensor) => pb.Tensor> = {
  "one pass": (f) => f(images),
  "two graphs at once": (f) => f(images).mul(f(images.neg())),
  "a pass that kept the graph": (f) => {
    const y = f(images);
    y.backward(null, { retainGraph: true });
    return y;
  },
  checkpoint: (f) => pb.checkpoint(f)(images),
  "a gradient inside the loss": (f) => pb.grad((x: pb.Tensor) => f(x).square().sum())(images),
  vmap: (f) => pb.vmap(f)(images.unsqueeze(0)),
  jvp: (f) => pb.jvp(f, [images], [images])[1],
};

test.each(Object.keys(USES))("results and gradients are those of the bare layers, with %s", (use) => {
  const layers = makeLayers();
  const model = new nn.Sequential(...layers);
  const [expected, actual] = [(x) => layers.reduce((y, layer) => layer.forward(y), x), (x) => model.forward(x)].map(
    (f) => {
      model.zeroGrad();
      const y = USES[use](f);
      scribble();
      y.square().sum().backward();
      scribble();
      return [y, ...model.parameters().map((weight) => weight.grad.clone())];
    },
  );
  for (const [i, x] of actual.entries()) assertClose(x, expected[i], 0);
});

test("a compiled function can finish a pass that began outside it", () => {
  const model = new nn.Sequential(...makeLayers());
  model.forward(images).square().sum().backward();
  const expected = model.parameters().map((weight) => weight.grad.clone());
  model.zeroGrad();
  const y = model.forward(images);
  pb.compile(() => y.square().sum().backward())();
  for (const [i, weight] of model.parameters().entries()) assertClose(weight.grad, expected[i], 1e-3);
});

test("what the program has seen stays whole: the input, and all that its own layers took or gave", () => {
  const seen: [pb.Tensor, pb.Tensor][] = [];
  const note = (x: pb.Tensor) => seen[seen.push([x, x.detach()]) - 1][0];
  class Watched extends nn.ReLU {
    override forward(x: pb.Tensor) {
      return note(super.forward(note(x)));
    }
  }
  const layers = [new nn.Flatten(), new nn.Linear(288, 200), { forward: note }, new nn.Tanh(), new Watched()];
  note(new nn.Sequential(...layers, new nn.Linear(200, 200)).forward(note(images.clone()))).backward();
  scribble();
  expect(seen).toHaveLength(5);
  for (const [x, copy] of seen) assertClose(x, copy, 0);
});

test("a training step takes fresh memory for fewer results than it has layers", () => {
  const model = new nn.Sequential(...Array.from({ length: 12 }, () => [new nn.Linear(8, 8), new nn.Tanh()]).flat());
  const x = pb.randn([1024, 8]);
  model.forward(x).backward();
  const fresh = vi.spyOn(Buffer, "allocUnsafeSlow");
  model.forward(x).backward();
  expect(fresh.mock.calls.length).toBeLessThan(4);
  fresh.mockRestore();
});
