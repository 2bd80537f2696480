// Joins two formulas into one, and finds the views that the joined one reads.
import { BoundedCache } from "../../core/cache.js";
import { type Shape, sameShape, sizeOf } from "../../core/shape.js";
import { broadcastView, isContiguous, isWhole, relayout, reshapeView, sameView, type View } from "../../core/view.js";
import { partsOf, type Value } from "../../formulas/complex.js";
import { scalar } from "../../formulas/expr.js";
import { Formula, inputValue } from "../../formulas/formula.js";
import type { Mapping } from "../../formulas/mapping.js";

/** A formula with its operands. An input that is a number stands for that output of the stage before. */
export interface Stage extends Mapping {
  readonly inputs: readonly (View | number)[];
}

/** A formula with the views that it reads. */
export interface Merged extends Mapping {
  readonly inputs: readonly View[];
}

const LONGEST_NAME = 60;

/** Plans are found by a formula's identity. Its lines take some ten times the bytes of its key. */
const known = /* @__PURE__ */ new BoundedCache<Formula>(2 ** 23, ({ key }) => 10 * key.length);

/** One formula for two stages. It gives the outputs of `second`, and then the `kept` ones of `first`. */
export function merge(first: Merged, second: Stage, kept: readonly number[]): Merged {
  const inputs: View[] = [];
  const fetch = (view: View): Value => {
    const index = inputs.findIndex((other) => sameView(other, view));
    return inputValue(index < 0 ? inputs.push(view) - 1 : index, view.dtype);
  };
  const evaluate = ({ formula }: Mapping, values: readonly Value[], firstScalar: number): Value[] =>
    formula.outputsOf(
      formula.expand(({ op, dtype, value, part }) => {
        if (op === "scalar") return scalar(firstScalar + value, dtype);
        return op === "input" ? partsOf(values[value])[part] : undefined;
      }),
    );
  const early = evaluate(first, first.inputs.map(fetch), 0);
  const late = evaluate(
    second,
    second.inputs.map((input) => (typeof input === "number" ? early[input] : fetch(input))),
    first.scalars.length,
  );
  const name =
    [first, second]
      .map(({ formula }) => formula.name)
      .filter((own) => own !== "copy")
      .join(", ") || "copy";
  const shortName = name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME)}…` : name;
  const formula = new Formula(
    shortName,
    inputs.map(({ dtype }) => dtype),
    [...late, ...kept.map((index) => early[index])],
  );
  return {
    formula: known.obtain(`${shortName} ${formula.key}`, () => formula),
    inputs,
    scalars: [...first.scalars, ...second.scalars],
  };
}

/**
 * Where a map's operand lies when the map's row-major result, of `shape`, is read as `reading`; `null` if no view says
 * so.
 */
export function seenThrough(operand: View, shape: Shape, reading: View): View | null {
  if (sizeOf(operand.shape) === 1) return relayout(operand, [], []);
  const full = broadcastView(operand, shape);
  if (isContiguous(full)) return relayout(operand, reading.shape, reading.steps, operand.offset + reading.offset);
  if (!isWhole(reading)) return null;
  return sameShape(shape, reading.shape) ? full : reshapeView(full, reading.shape);
}
