import { describe, expect, test } from "vitest";
import { range } from "../../src/core/shape.js";
import { configure } from "../../src/engines/select.js";
import { defineFormula } from "../../src/formulas/formula.js";
import { FUNCTIONS } from "../../src/formulas/functions.js";
import { mapKernel } from "../../src/kernels/map.js";
import { ENGINES } from "../support/tensors.js";
import { makeOutput, makeView, random, valuesOf } from "../support/views.js";

const SPECIAL = [0, 1, 0.5, 2, 3, 1e-30, 1e-42, 1e-310, 88.5, 89.3, 709.5, 1e10, 3e38, 1e300, Infinity, NaN].flatMap(
  (x) => [x, -x],
);
const ordinary = () => (random() - 0.5) * [2, 10, 200, 10 ** (60 * random() - 30)][Math.floor(4 * random())];
const LEFT = [...SPECIAL.flatMap((x) => SPECIAL.map(() => x)), ...range(3001).map(ordinary)];
const RIGHT = [...SPECIAL.flatMap(() => SPECIAL), ...range(3001).map(ordinary)];
const UNITS = { float32: [2 ** -23, 2 ** -126], float64: [2 ** -52, 2 ** -1022] };
const ROWS = Object.entries(FUNCTIONS).filter(([, row]) => row.vector);

describe.each(ENGINES.filter((engine) => engine !== "js"))("vector functions on %s", (engine) => {
  describe.each(["float32", "float64"] as const)("%s", (dtype) => {
    test.each(ROWS)("%s is within a few units in the last place of JavaScript's", (name: any, row) => {
      configure({ engine });
      const formula = defineFormula(name, [dtype, dtype], (a: any, b: any) => [a.call(name, b, 0)]);
      const inputs = [LEFT, RIGHT].map((values) => makeView(dtype, [values.length], "plain", (i) => values[i]));
      const output = makeOutput(dtype, [LEFT.length]);
      mapKernel({ formula, scalars: [] }, inputs, [output]);
      const [a, b, actual] = [...inputs, output].map(valuesOf);
      const [unit, least] = UNITS[dtype];
      for (const i of a.keys()) {
        const exact = row.plain(a[i], b[i], 0);
        const expected = dtype === "float32" ? Math.fround(exact) : exact;
        if (Object.is(actual[i] + 0, expected + 0)) continue;
        // Near their zeros, these are accurate on the scale of their arguments.
        const scale = { sin: 4, cos: 4, tan: 4 * (1 + exact ** 2), logaddexp: 1, normalCdf: 3 }[name as string] ?? 0;
        const allowed = (name === "erf" ? 24 : 4) * unit * Math.max(Math.abs(expected), scale) + least;
        const error = Math.abs(actual[i] - expected);
        if (!(error <= allowed && error < Infinity))
          expect.fail(`${name}(${a[i]}, ${b[i]}) is ${exact}, not ${actual[i]}`);
      }
    });
  });
});
