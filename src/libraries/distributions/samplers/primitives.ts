// The samplers that reject, as primitives. Each is an elementwise function of its parameters and of a few random words,
// so it is batched and compiled like any other, and all its randomness is that of an ordinary draw.
import type { DType } from "../../../core/dtype.js";
import { misuse } from "../../../core/errors.js";
import { sizeOf } from "../../../core/shape.js";
import { isContiguous, type View } from "../../../core/view.js";
import { apply } from "../../../dispatch/apply.js";
import type { Computation, Derivatives, Primitive } from "../../../dispatch/primitive.js";
import type { Tensor } from "../../../dispatch/tensor.js";
import { onHost, temporary } from "../../../engines/launch.js";
import { copyKernel } from "../../../kernels/map.js";
import { streamOf } from "../../../ops/generator.js";
import { overStacks } from "../../../primitives/families.js";
import { broadcast } from "../../../primitives/layout.js";
import { draw } from "../../../primitives/random.js";
import type { Request } from "../family.js";
import { binomialVariate, poissonVariate } from "./counts.js";
import { logGammaSlope, logGammaVariate } from "./gamma.js";
import { ElementStream, SEED_WORDS } from "./stream.js";

function dense(x: View, dtype: DType): View {
  if (x.dtype === dtype && isContiguous(x)) return x;
  const copy = temporary(dtype, x.shape);
  copyKernel(x, copy);
  return copy;
}

/** A kernel that runs a loop over the elements of its inputs, which are float64 but for the random words. */
function looping(
  loop: (result: Float64Array, inputs: readonly Float64Array[], words: Int32Array) => void,
): Computation<null> {
  return {
    infer: ([{ shape }]) => [{ shape, dtype: "float64" }],
    kernel(inputs, [y]) {
      const views = inputs.map((x) => dense(x, x.dtype === "int32" ? "int32" : "float64"));
      onHost(views, [y], () => {
        const [result, ...arrays] = [y, ...views].map(({ storage, offset, shape }) =>
          storage.array.subarray(offset, offset + sizeOf(shape)),
        );
        loop(result as Float64Array, arrays as Float64Array[], arrays[arrays.length - 1] as Int32Array);
      });
    },
  };
}

function noSecondDerivative(): Derivatives {
  throw misuse("rsample")`a draw has no second derivative by a concentration or by degrees of freedom`;
}

const slopePrimitive = /* @__PURE__ */ overStacks<"gamma variate's slope", null>("gamma variate's slope", {
  ...looping((result, [a, logarithms, digammas]) => {
    for (let i = 0; i < result.length; i++) result[i] = logGammaSlope(a[i], logarithms[i], digammas[i]);
  }),
  gradient: noSecondDerivative,
  tangent: noSecondDerivative,
});

const slopeOf = (a: Tensor, logarithm: Tensor): Tensor =>
  apply(slopePrimitive, [a, logarithm, a.add(1).digamma()], null)[0];

const gammaPrimitive = /* @__PURE__ */ overStacks<"gamma variate", null>("gamma variate", {
  ...looping((result, [a], words) => {
    const stream = new ElementStream();
    for (let i = 0; i < result.length; i++) result[i] = logGammaVariate(stream.restarted(words, i), a[i]);
  }),
  keep: ({ inputs, outputs }) => [inputs[0], outputs[0]],
  gradient: ([dy], { kept: [a, y] }) => [slopeOf(a, y).mul(dy as Tensor), null],
  tangent: ([da], { inputs: [a], outputs: [y] }) => [slopeOf(a, y).mul(da as Tensor)],
});

const poissonPrimitive = /* @__PURE__ */ overStacks<"Poisson variate", null>("Poisson variate", {
  ...looping((result, [mean], words) => {
    const stream = new ElementStream();
    for (let i = 0; i < result.length; i++) result[i] = poissonVariate(stream.restarted(words, i), mean[i]);
  }),
  isConstant: true,
});

const binomialPrimitive = /* @__PURE__ */ overStacks<"binomial variate", null>("binomial variate", {
  ...looping((result, [n, p, q], words) => {
    const stream = new ElementStream();
    for (let i = 0; i < result.length; i++) result[i] = binomialVariate(stream.restarted(words, i), n[i], p[i], q[i]);
  }),
  isConstant: true,
});

const sampler =
  (primitive: Primitive<null>) =>
  ({ shape, options: { device, generator } }: Request, ...parameters: Tensor[]): Tensor => {
    const words = draw([...shape, SEED_WORDS], "int32", device, streamOf("sample", generator));
    return apply(primitive, [...parameters.map((x) => broadcast(x, shape)), words], null)[0];
  };

/** The logarithms of gamma variates with rate 1, for a concentration. They have a gradient. */
export const drawLogGamma = /* @__PURE__ */ sampler(gammaPrimitive);
/** Poisson variates, for a mean. */
export const drawPoisson = /* @__PURE__ */ sampler(poissonPrimitive);
/** Binomial variates, for a count and the chances of success and of failure. */
export const drawBinomial = /* @__PURE__ */ sampler(binomialPrimitive);
