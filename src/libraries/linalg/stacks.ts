// What makes a factorization of one matrix into a primitive over stacks of them.

import { ReverseLevel } from "../../autodiff/reverse.js";
import { complexOf, DTYPES, type DType, realOf, widestOf } from "../../core/dtype.js";
import { type Shape, type Spec, sizeOf } from "../../core/shape.js";
import { forEachPosition, type View } from "../../core/view.js";
import { apply } from "../../dispatch/apply.js";
import type { Application, Derivatives } from "../../dispatch/primitive.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { onHost, temporary } from "../../engines/launch.js";
import { copyKernel } from "../../kernels/map.js";
import { withTemporaries } from "../../memory/ownership.js";
import type { CpuKernelName } from "../../primitives/catalog.js";
import { zerosBeside } from "../../primitives/constants.js";
import { overStacks } from "../../primitives/families.js";
import { type Lanewise, runLanewise, suitsLanes } from "./kernels/lanewise/stack.js";
import { forgetMatrices, Matrix } from "./kernels/matrix.js";

/** One matrix's share of an output. It is real or complex as the input is, unless `kind` says otherwise. */
export interface Share {
  readonly shape: Shape;
  readonly kind?: "real" | "complex";
}

/** What defines such a primitive. */
export interface Factorization<Params> {
  /** The outputs, from the shape of one matrix of each input. */
  outputs(inputs: readonly Shape[], params: Params): readonly Share[];
  /** Reads one matrix of each input, and writes one of each output. A vector is one row, and a number one entry. */
  compute(inputs: readonly Matrix[], outputs: readonly Matrix[], params: Params): void;
  /** A faster way through stacks of small real matrices. */
  lanewise?(params: Params): Lanewise;
  /** Every tangent is given, as zeros if need be. */
  tangent(tangents: readonly Tensor[], application: Application<Params>): Derivatives;
  /** By default the transpose of `tangent`, which reverse mode finds. */
  gradient?(cotangents: Derivatives, application: Application<Params>): Derivatives;
}

/** The first matrix of a float64 or complex128 stack that has `rank` leading axes. */
function firstOf({ storage, dtype, shape, steps, offset }: View, rank: number): Matrix {
  const { width } = DTYPES[dtype];
  const last = shape.length - 1;
  const [hasRows, hasColumns] = [last > rank, last >= rank];
  return new Matrix(
    storage,
    width * offset,
    hasRows ? shape[rank] : 1,
    hasColumns ? shape[last] : 1,
    hasRows ? width * steps[rank] : 0,
    hasColumns ? width * steps[last] : 0,
    width - 1,
  );
}

/** With `doubts`, only for the matrices that it marks. */
function computeEach<Params>(
  { compute }: Factorization<Params>,
  inputs: readonly View[],
  outputs: readonly View[],
  params: Params,
  doubts?: Uint8Array,
): void {
  if (doubts && !doubts.includes(1)) return;
  const rank = inputs[0].shape.length - 2;
  const sources = inputs.map((view) => firstOf(view, rank));
  const targets = outputs.map((view) => firstOf(view, rank));
  const computeOne = (): void => {
    forgetMatrices();
    compute(sources, targets, params);
  };
  if (rank === 0) {
    withTemporaries(computeOne);
    return;
  }
  const matrices = [...sources, ...targets];
  let index = 0;
  forEachPosition(
    inputs[0].shape.slice(0, rank),
    [...inputs, ...outputs].map(({ steps, dtype }) => steps.map((step) => step * DTYPES[dtype].width)),
    matrices.map(({ offset }) => offset),
    (offsets) => {
      if (doubts?.[index++] === 0) return;
      for (let i = 0; i < matrices.length; i++) matrices[i].offset = offsets[i] | 0;
      withTemporaries(computeOne);
    },
  );
}

/** The view itself if it has double precision, else working memory that has. */
const widened = (view: View): View =>
  view.dtype === widestOf(view.dtype) ? view : temporary(widestOf(view.dtype), view.shape);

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

const dtypeOf = ({ kind }: Share, dtype: DType): DType =>
  kind === "real" ? realOf(dtype) : kind ? complexOf(dtype) : dtype;

/** A function that applies the primitive, to stacks of one float or complex dtype with equal leading axes. */
export type Factoring<Params> = (inputs: readonly Tensor[], params: Params) => readonly Tensor[];

/** Defines the primitive. */
export function factorization<Params = null>(name: CpuKernelName, rules: Factorization<Params>): Factoring<Params> {
  const primitive = overStacks<CpuKernelName, Params>(name, {
    mayThrow: () => true,
    infer(inputs, params): Spec[] {
      const [{ shape, dtype }] = inputs;
      const batch = shape.slice(0, -2);
      const shares = rules.outputs(
        inputs.map((x) => x.shape.slice(-2)),
        params,
      );
      return shares.map((share) => ({ shape: batch.concat(share.shape), dtype: dtypeOf(share, dtype) }));
    },
    kernel(inputs, outputs, params) {
      if (outputs.every(({ shape }) => sizeOf(shape) === 0)) return;
      const [sources, targets] = [inputs.map(widened), outputs.map(widened)];
      for (let i = 0; i < inputs.length; i++) if (sources[i] !== inputs[i]) copyKernel(inputs[i], sources[i]);
      const doubts =
        rules.lanewise && suitsLanes([...sources, ...targets])
          ? runLanewise(rules.lanewise(params), sources, targets)
          : null;
      onHost(doubts ? [...sources, doubts, ...targets] : sources, targets, () => {
        const marks = doubts?.storage.array.subarray(doubts.offset, doubts.offset + doubts.shape[0]);
        computeEach(rules, sources, targets, params, marks as Uint8Array | undefined);
      });
      for (let i = 0; i < outputs.length; i++) if (targets[i] !== outputs[i]) copyKernel(targets[i], outputs[i]);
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
  return (inputs, params) => apply(primitive, inputs, params);
}
