// The elementwise work that `compile` joins to a convolution: batch norm, a residual, an activation.
import { isComplex } from "../../core/dtype.js";
import { sizeOf } from "../../core/shape.js";
import { broadcastView, reshapeView, type View } from "../../core/view.js";
import type { Arguments } from "../../engines/launch.js";
import type { Formula } from "../../formulas/formula.js";
import { type Mapping, NO_SCALARS } from "../../formulas/mapping.js";
import type { KernelBuilder } from "../../language/builder.js";
import { storedAs } from "../../language/ir.js";
import type { Int, Vector } from "../../language/values.js";
import { stageFormula } from "../emit-formula.js";
import { loadNumbers } from "../lane-values.js";
import { contiguousView } from "../map.js";
import type { Epilogue } from "../matmul/matmul.js";
import type { MatrixPointer } from "../matmul/matrix-pointer.js";
import { laneTypeOf, vectorFormOf } from "../vector-form.js";

/** Whether a kernel whose lanes hold the sums can compute the formula. */
export function runsInLanes({ formula }: Mapping): boolean {
  const dtypes = [...formula.inputs, ...formula.results.map(({ dtype }) => dtype)];
  return (laneTypeOf(formula) === "float32" || formula.inputs[0] === "float64") && !dtypes.some(isComplex);
}

/** Where the sums of a convolution go: straight to the output, or through a formula to several. */
export class Results {
  readonly formula: Formula | null;
  /** For the formula's other inputs, and then for the outputs: whether one has other values at other places. */
  private readonly varies: readonly boolean[];
  /** What the launch must pass. */
  readonly args: Arguments;
  /** What a kernel depends on. */
  readonly key: string;

  constructor(outputs: readonly View[], epilogue?: Epilogue) {
    const { shape } = outputs[0];
    const flat = [shape[0], shape[1], sizeOf(shape.slice(2))];
    const views = [...(epilogue?.inputs ?? []), ...outputs].map((given) => {
      const view = reshapeView(broadcastView(given, shape), flat);
      const isUsable = view && (flat[2] === 1 || view.steps[2] === 0 || view.steps[2] === 1);
      return isUsable ? view : (reshapeView(contiguousView(broadcastView(given, shape)), flat) as View);
    });
    this.formula = epilogue?.formula ?? null;
    this.varies = views.map(({ steps }) => flat[2] === 1 || steps[2] === 1);
    const [imageSteps, channelSteps] = [0, 1].map((axis) => views.map(({ steps }) => steps[axis]));
    this.args = { views, imageSteps, channelSteps, scalars: epilogue?.scalars ?? NO_SCALARS };
    this.key = `${this.formula && vectorFormOf(this.formula).id} ${this.varies}`;
  }

  /** The other inputs and then the outputs, from a channel and a place on, with a row for each channel. */
  matrices(k: KernelBuilder, image: Int, channel: Int, place?: Int): MatrixPointer[] {
    const [, ...inputs] = this.formula?.inputs ?? [];
    const dtypes = [...inputs, ...(this.formula?.results.map(({ dtype }) => dtype) ?? [k.dtype])];
    return dtypes.map((dtype, i) => {
      const rowStep = k.int("channelSteps", i);
      const view = k[i < inputs.length ? "input" : "output"]("views", storedAs(dtype), i);
      const start = view.at(image.mul(k.int("imageSteps", i)).add(channel.mul(rowStep)));
      return { start: place && this.varies[i] ? start.at(place) : start, rowStep, columnStep: Number(this.varies[i]) };
    });
  }

  /** Emits what is the same for a whole channel, and returns what emits the writing of a vector of its sums. */
  writer(k: KernelBuilder, image: Int, channel: Int): (place: Int, sums: Vector, count?: Int) => void {
    const { formula, varies } = this;
    const starts = this.matrices(k, image, channel).map(({ start }) => start);
    if (!formula) return (place, sums, count) => starts[0].at(place).store(sums, count);
    const emit = stageFormula(k, formula, (i) => (i > 0 && !varies[i - 1] ? loadNumbers(starts[i - 1], 0) : undefined));
    return (place, sums, count) => {
      const results = emit((i) => (i === 0 ? sums : loadNumbers(starts[i - 1].at(place), 1, count)));
      for (const [i, [result]] of results.entries())
        starts[formula.inputs.length - 1 + i].at(place).store(result, count);
    };
  }
}
