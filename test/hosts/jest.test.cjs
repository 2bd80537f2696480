// For scripts/check-release.sh, which runs it in Jest with no configuration.
const pb = require("pullback");
const nn = require("pullback/nn");

test("the package can be required, and runs on the fastest engine", () => {
  const x = pb.ones([200, 200], { requiresGrad: true });
  pb.compile(() => nn.linear(x, x).sum().backward())();
  expect(x.grad.get(0, ":2").toArray()).toStrictEqual([400, 400]);
  expect(x.grad.data).toBeInstanceOf(Float32Array);
  expect(pb.info()).toMatchObject({ engine: process.env.ENGINE, reason: null });
});

test("a Buffer, which comes from outside Jest's realm, is taken as bytes", () => {
  const x = pb.zeros([2], { dtype: "int8" });
  x.data = Buffer.from([1, 2]);
  expect(x.toArray()).toStrictEqual([1, 2]);
});
