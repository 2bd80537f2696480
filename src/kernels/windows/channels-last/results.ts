// Where the sums of a kernel with vectors along the channels go: through a bias and a formula, to outputs.
import { sizeOf } from "../../../core/shape.js";
import { broadcastView, reshapeView, type View } from "../../../core/view.js";
import type { Arguments } from "../../../engines/launch.js";
import { conversion, type Formula } from "../../../formulas/formula.js";
import { NO_SCALARS } from "../../../formulas/mapping.js";
import type { KernelBuilder } from "../../../language/builder.js";
import { storedAs } from "../../../language/ir.js";
import type { Int, Vector } from "../../../language/values.js";
import { stageFormula } from "../../emit-formula.js";
import { loadNumbers } from "../../lane-values.js";
import type { Epilogue } from "../../matmul/matmul.js";
import { vectorFormOf } from "../../vector-form.js";
import { byPixel, channelsLast } from "./layout.js";

/** Emits the writing of a vector of sums, whose channels begin `ahead` after the writer's first. */
export type Write = (sums: Vector, ahead: number, count?: Int) => void;

/** The outputs have their channels last. Places are counted over the whole batch. */
export class PixelResults {
  private readonly formula: Formula;
  /** For the formula's other inputs, and then for the outputs: whether one differs by place, and by channel. */
  private readonly varies: readonly (readonly boolean[])[];
  readonly channels: number;
  /** What the launch must pass. */
  readonly args: Arguments;
  /** What a kernel depends on. */
  readonly key: string;

  constructor(
    outputs: readonly View[],
    private readonly bias?: View,
    epilogue?: Epilogue,
  ) {
    const { shape, dtype } = outputs[0];
    const flat = [sizeOf(shape) / shape[1], shape[1]];
    const views = [...(epilogue?.inputs ?? []), ...outputs].map((given) => {
      const whole = broadcastView(given, shape);
      const view = reshapeView(byPixel(whole), flat);
      return view && [0, 1].includes(view.steps[1]) ? view : (reshapeView(byPixel(channelsLast(whole)), flat) as View);
    });
    this.channels = shape[1];
    this.formula = epilogue?.formula ?? conversion(dtype, dtype);
    this.varies = views.map(({ steps }) => steps.map((step) => step !== 0));
    const placeSteps = views.map(({ steps }) => steps[0]);
    this.args = { views, placeSteps, bias, scalars: epilogue?.scalars ?? NO_SCALARS };
    this.key = `${vectorFormOf(this.formula).id} ${this.varies} ${!bias}`;
  }

  /** Emits what is the same at all places, from a channel on. What it returns emits the rest for one place. */
  writer(k: KernelBuilder, channel: Int): (place: Int) => Write {
    const { formula, varies } = this;
    const [, ...inputs] = formula.inputs;
    const starts = [...inputs, ...formula.results.map(({ dtype }) => dtype)].map((dtype, i) => {
      const start = k[i < inputs.length ? "input" : "output"]("views", storedAs(dtype), i);
      return varies[i][1] ? start.at(channel) : start;
    });
    const bias = this.bias && k.input("bias").at(channel);
    const emit = stageFormula(k, formula, (i) =>
      i === 0 || varies[i - 1].includes(true) ? undefined : loadNumbers(starts[i - 1], 0),
    );
    return (place) => {
      const pixels = starts.map((start, i) => (varies[i][0] ? start.at(place.mul(k.int("placeSteps", i))) : start));
      return (sums, ahead, count) => {
        const results = emit((i) => {
          if (i === 0) return bias ? sums.add(bias.at(ahead).load(count)) : sums;
          return varies[i - 1][1] ? loadNumbers(pixels[i - 1].at(ahead), 1, count) : loadNumbers(pixels[i - 1], 0);
        });
        for (const [i, [result]] of results.entries()) pixels[inputs.length + i].at(ahead).store(result, count);
      };
    };
  }
}
