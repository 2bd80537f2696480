// What makes a factorization of one matrix into a primitive over stacks of them.
import { ReverseLevel } from "../../autodiff/reverse.js";
import { inexactOf, isComplex } from "../../core/dtype.js";
import { misuse } from "../../core/errors.js";
import { type Shape, type Spec, sizeOf } from "../../core/shape.js";
import { forEachPosition, relayout, type View } from "../../core/view.js";
import type { Application, Derivatives, Primitive } from "../../dispatch/primitive.js";
import type { Tensor, TensorLike } from "../../dispatch/tensor.js";
import { onHost } from "../../engines/launch.js";
import { copyKernel } from "../../kernels/map.js";
import { refuseMask } from "../../ops/masks.js";
import "../../ops/methods.js";
import { promoted, workingDtype } from "../../ops/operands.js";
import type { CpuKernelName } from "../../primitives/catalog.js";
import { overStacks } from "../../primitives/families.js";
import { cast, zerosBeside } from "../../primitives/map.js";
import { Matrix, rowOf } from "./kernels/matrix.js";

/** What defines such a primitive. */
export interface Factorization<Params> {
  readonly name: CpuKernelName;
  /** The shape of each output for one matrix of each input. */
  shapes(inputs: readonly Shape[]): readonly Shape[];
  /** Works on float64 copies, which it may overwrite. */
  compute(inputs: readonly Matrix[], params: Params): readonly (Matrix | ArrayLike<number>)[];
  /** Every tangent is given, as zeros if need be. */
  tangent(tangents: readonly Tensor[], application: Application<Params>): Derivatives;
  /** By default the transpose of `tangent`, which reverse mode finds. */
  gradient?(cotangents: Derivatives, application: Application<Params>): Derivatives;
}

function computeEach<Params>(
  { compute }: Factorization<Params>,
  inputs: readonly View[],
  outputs: readonly View[],
  params: Params,
): void {
  const views = [...inputs, ...outputs];
  const rank = inputs[0].shape.length - 2;
  forEachPosition(
    inputs[0].shape.slice(0, rank),
    views.map(({ steps }) => steps),
    views.map(({ offset }) => offset),
    (offsets) => {
      const parts = views.map((view, i) => {
        const ones = Array(rank + 2 - view.shape.length).fill(1);
        return relayout(view, [...ones, ...view.shape.slice(rank)], [...ones, ...view.steps.slice(rank)], offsets[i]);
      });
      const results = compute(parts.slice(0, inputs.length).map(Matrix.from), params);
      for (const [i, result] of results.entries()) {
        copyKernel(result instanceof Matrix ? result : rowOf(result), parts[inputs.length + i]);
      }
    },
  );
}

function transposed<Params>(
  { tangent }: Factorization<Params>,
  cotangents: Derivatives,
  application: Application<Params>,
): Derivatives {
  const level = new ReverseLevel();
  const probes = application.inputs.map((x) => level.watch(zerosBeside(x, cotangents)));
  const images = level.run(() => tangent(probes, application));
  return level.pullBack(
    images.map((image, i) => image ?? application.outputs[i]),
    cotangents,
    probes,
  );
}

/** The primitive, for stacks of one real dtype with equal leading axes. */
export function factorization<Params = null>(rules: Factorization<Params>): Primitive<Params> {
  return overStacks<CpuKernelName, Params>(rules.name, {
    mayThrow: () => true,
    infer(inputs): Spec[] {
      const [{ shape, dtype }] = inputs;
      return rules
        .shapes(inputs.map((x) => x.shape.slice(-2)))
        .map((own) => ({ shape: [...shape.slice(0, -2), ...own], dtype }));
    },
    kernel(inputs, outputs, params) {
      if (outputs.some(({ shape }) => sizeOf(shape) > 0)) {
        onHost(inputs, outputs, () => computeEach(rules, inputs, outputs, params));
      }
    },
    keep: ({ inputs, outputs }) => [...inputs, ...outputs],
    gradient(cotangents, { kept, inputs: { length }, params }) {
      const application = { inputs: kept.slice(0, length), outputs: kept.slice(length), params };
      return rules.gradient?.(cotangents, application) ?? transposed(rules, cotangents, application);
    },
    tangent: (tangents, application) =>
      rules.tangent(
        application.inputs.map((x, i) => tangents[i] ?? zerosBeside(x, tangents)),
        application,
      ),
  });
}

/** What an op asks of its first operand. */
export interface Demands {
  readonly isSquare?: boolean;
  readonly takesComplex?: boolean;
}

/** The operands as floats of one dtype, of at least 32 bits. The first must be a matrix or a stack of them. */
export function asMatrices(op: string, operands: readonly TensorLike[], { isSquare, takesComplex }: Demands): Tensor[] {
  const tensors = promoted(op, operands).map((x) => cast(refuseMask(op, x), workingDtype(inexactOf(x.dtype))));
  const [a] = tensors;
  if (a.ndim < 2 || (isSquare && a.shape.at(-1) !== a.shape.at(-2))) {
    throw misuse(op)`expected a ${isSquare ? "square " : ""}matrix or a stack of them, got ${a}`;
  }
  if (isComplex(a.dtype) && !takesComplex) throw misuse(op)`it takes real matrices only, got ${a}`;
  return tensors;
}
