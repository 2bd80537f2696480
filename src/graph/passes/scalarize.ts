// A graph over tiny tensors as one formula over their elements. Launching a kernel takes far longer than a few
// additions do, so the body of a loop over a small state, as in an ODE solver, is best run without any launch.
import { type DType, isComplex, isInexact, isLaneType } from "../../core/dtype.js";
import { broadcastShapes, type Shape, sizeOf } from "../../core/shape.js";
import { partViews, sliceView } from "../../core/slicing.js";
import type { Storage } from "../../core/storage.js";
import { broadcastSteps, forEachPosition, narrowView, type View } from "../../core/view.js";
import type { Call } from "../../dispatch/primitive.js";
import { constant, Expr, scalar } from "../../formulas/expr.js";
import { Formula } from "../../formulas/formula.js";
import type { Mapping } from "../../formulas/mapping.js";
import { vectorFormOf } from "../../kernels/vector-form.js";
import type { Kernels } from "../../primitives/catalog.js";
import type { Graph } from "../graph.js";
import { lower } from "./lower.js";
import { withoutDeadCalls } from "./prune.js";

/** Beyond these, vectors beat single elements, and the kernel takes long to build. */
const MOST_TENSOR_ELEMENTS = 64;
const MOST_LINES = 2000;
const MOST_COST = 16_000;

/** The expression in each element of each storage. */
class Elements {
  readonly scalars: number[] = [];
  private readonly storages = new Map<Storage, Expr[]>();

  /** Those of a view that is broadcast to a shape, in row-major order. */
  read(view: View, shape: Shape = view.shape): Expr[] {
    const elements = this.storages.get(view.storage) ?? [];
    return positionsOf(view, shape).map((position) => elements[position]);
  }

  write(view: View, values: readonly Expr[]): void {
    const elements = this.storages.get(view.storage) ?? [];
    for (const [i, position] of positionsOf(view, view.shape).entries())
      elements[position] = values[i].cast(view.dtype);
    this.storages.set(view.storage, elements);
  }

  fill(view: View, value: number): void {
    this.write(view, Array(sizeOf(view.shape)).fill(constant(value, view.dtype)));
  }

  /** A formula's results for each element, given the elements of each of its inputs. */
  map({ formula, scalars }: Mapping, inputs: readonly (readonly Expr[])[], size: number): Expr[][] {
    const rows = Array.from({ length: size }, (_, i) =>
      formula.outputsOf(
        formula.expand(({ op, dtype, value }) => {
          if (op !== "scalar") return op === "input" ? inputs[value][i] : undefined;
          const known = this.scalars.findIndex((other) => Object.is(other, scalars[value]));
          return scalar(known < 0 ? this.scalars.push(scalars[value]) - 1 : known, dtype);
        }),
      ),
    );
    return formula.results.map((_, output) => rows.map((row) => row[output] as Expr));
  }
}

function positionsOf(view: View, shape: Shape): number[] {
  const positions: number[] = [];
  forEachPosition(shape, [broadcastSteps(view, shape)], [view.offset], ([position]) => positions.push(position));
  return positions;
}

const sumOf = (terms: readonly Expr[], dtype: DType): Expr =>
  terms.length > 0 ? terms.reduce((sum, term) => sum.add(term)) : constant(0, dtype);

const REDUCERS = { sum: "add", prod: "mul", max: "maximum", min: "minimum" } as const;

/** Writes the outputs of a call, or returns false if it cannot. */
type Expansion<Params> = (call: Call<Params>, elements: Elements) => unknown;

const EXPANSIONS: { readonly [Name in keyof Kernels]?: Expansion<Kernels[Name]> } = {
  map({ inputs, outputs, params }, elements) {
    const { shape } = outputs[0];
    const results = elements.map(
      params,
      inputs.map((x) => elements.read(x, shape)),
      sizeOf(shape),
    );
    for (const [i, y] of outputs.entries()) elements.write(y, results[i]);
  },
  reduce({ inputs, outputs: [y], params: { kind, prologue } }, elements) {
    const shape = broadcastShapes(kind, inputs);
    if (!isLaneType(y.dtype) || sizeOf(shape) > MOST_TENSOR_ELEMENTS) return false;
    const given = inputs.map((x) => elements.read(x, shape));
    const [terms] = prologue ? elements.map(prologue, given, sizeOf(shape)) : given;
    const results: Expr[] = [];
    for (const [i, place] of positionsOf(y, shape).entries())
      results[place] = results[place]?.call(REDUCERS[kind], terms[i]) ?? terms[i];
    return elements.write(y, results);
  },
  matmul({ inputs: [a, b, ...others], outputs: [y], params: { epilogue } }, elements) {
    if (![a, b, y].every(({ dtype }) => isLaneType(dtype) && dtype === y.dtype)) return false;
    const [axis, size] = [y.shape.length - 1, sizeOf(y.shape)];
    const factors = Array.from({ length: a.shape[axis] }, (_, k) =>
      [narrowView(a, axis, k, 1), narrowView(b, axis - 1, k, 1)].map((line) => elements.read(line, y.shape)),
    );
    const sums = Array.from({ length: size }, (_, i) =>
      sumOf(
        factors.map(([left, right]) => left[i].mul(right[i])),
        y.dtype,
      ),
    );
    const given = [sums, ...others.map((x) => elements.read(x, y.shape))];
    return elements.write(y, epilogue ? elements.map(epilogue, given, size)[0] : sums);
  },
  concatenate({ inputs, outputs: [y], params }, elements) {
    for (const [i, part] of partViews(y, params).entries()) elements.write(part, elements.read(inputs[i]));
  },
  mosaic({ inputs, outputs: [y], params }, elements) {
    for (const [i, place] of params.places.entries()) elements.write(sliceView(y, place), elements.read(inputs[i]));
  },
  embed({ inputs: [x], outputs: [y], params }, elements) {
    elements.fill(y, params.filler ?? 0);
    elements.write(sliceView(y, params.stretches), elements.read(x));
  },
  embedAll({ inputs, outputs: [y], params }, elements) {
    if (!isInexact(y.dtype)) return false;
    elements.fill(y, 0);
    for (const [i, place] of params.places.entries()) {
      const [part, terms] = [sliceView(y, place), elements.read(inputs[i])];
      elements.write(
        part,
        elements.read(part).map((old, j) => (old.op === "constant" && old.value === 0 ? terms[j] : old.add(terms[j]))),
      );
    }
    return true;
  },
  replace({ inputs: [x, values, ...picks], outputs: [y], params }, elements) {
    if (picks.length > 0) return false;
    elements.write(y, elements.read(x));
    return elements.write(sliceView(y, params.selection.stretches), elements.read(values));
  },
};

const isTiny = ({ shape, dtype, storage }: View): boolean =>
  sizeOf(shape) <= MOST_TENSOR_ELEMENTS && !isComplex(dtype) && storage.device === "cpu";

/**
 * The formula from all elements of a graph's inputs to all of its outputs, each in row-major order; `null` if the
 * graph is too large for that, or does what no formula can.
 */
export function scalarize(source: Graph): Mapping | null {
  if (source.hasEffect || source.constants.size > 0 || !source.inputs.every(isTiny)) return null;
  const { inputs, calls, outputs } = withoutDeadCalls(lower(source));
  const size = calls.reduce((sum, call) => sum + sizeOf(call.outputs[0].shape), 0);
  if (size > MOST_LINES || !calls.every((call) => call.outputs.every(isTiny))) return null;
  const elements = new Elements();
  const dtypes: DType[] = [];
  for (const x of inputs) {
    elements.write(
      x,
      Array.from({ length: sizeOf(x.shape) }, () => new Expr("input", x.dtype, [], dtypes.push(x.dtype) - 1)),
    );
  }
  for (const call of calls as readonly Call[]) {
    const expand = (EXPANSIONS as Record<string, Expansion<never> | undefined>)[call.primitive.name];
    if (!expand || expand(call as Call<never>, elements) === false) return null;
  }
  const formula = new Formula(
    "scan",
    dtypes,
    outputs.flatMap((y) => elements.read(y)),
  );
  const isShort = formula.lines.length <= MOST_LINES && vectorFormOf(formula).cost <= MOST_COST;
  return isShort ? { formula, scalars: elements.scalars } : null;
}
