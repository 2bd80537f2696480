// A whole loop in one kernel, whose body is a formula over single elements. The carry never leaves the registers.
import { sizeOf } from "../core/shape.js";
import type { View } from "../core/view.js";
import { kernelFor } from "../engines/kernel-cache.js";
import { launch } from "../engines/launch.js";
import type { Formula } from "../formulas/formula.js";
import type { Mapping } from "../formulas/mapping.js";
import type { KernelBuilder } from "../language/builder.js";
import { storedAs } from "../language/ir.js";
import type { Int, Pointer } from "../language/values.js";
import { stageFormula } from "./emit-formula.js";
import { loadNumbers, type Numbers } from "./lane-values.js";
import { contiguousView } from "./map.js";
import { vectorFormOf } from "./vector-form.js";

/** The operands of a loop. The formula takes the elements of the first three, and gives those of the last two. */
export interface LoopOperands {
  readonly initial: readonly View[];
  /** A pass reads one entry along the first axis of each, and writes one of each of the `results`. */
  readonly sequences: readonly View[];
  readonly constants: readonly View[];
  readonly final: readonly View[];
  readonly results: readonly View[];
}

const entrySize = ({ shape }: View): number => sizeOf(shape.slice(1));

function buildLoop(k: KernelBuilder, formula: Formula, operands: LoopOperands): void {
  const pointers = (kind: "input" | "output", name: keyof LoopOperands): Pointer[] =>
    operands[name].map(({ dtype }, i) => k[kind](name, storedAs(dtype), i));
  const elementsOf = (place: Pointer, size: number): Pointer[] => Array.from({ length: size }, (_, i) => place.at(i));
  const whole = (kind: "input" | "output", name: keyof LoopOperands): Pointer[] =>
    pointers(kind, name).flatMap((place, i) => elementsOf(place, sizeOf(operands[name][i].shape)));
  const entries = (places: readonly Pointer[], views: readonly View[], t: Int): Pointer[] =>
    places.flatMap((place, i) => elementsOf(place.at(t.mul(entrySize(views[i]))), entrySize(views[i])));

  const carry = whole("input", "initial").map((place) => loadNumbers(place, 0).variable() as Numbers);
  const [constants, sequences, results] = [
    whole("input", "constants"),
    pointers("input", "sequences"),
    pointers("output", "results"),
  ];
  const firstConstant = formula.inputs.length - constants.length;
  const compute = stageFormula(k, formula, (i) =>
    i < firstConstant ? undefined : loadNumbers(constants[i - firstConstant], 0),
  );
  const [first, direction] = [k.int("first"), k.int("direction")];
  k.for(0, k.int("length"), 1, (pass) => {
    const t = first.add(pass.mul(direction));
    const given = entries(sequences, operands.sequences, t);
    const values = compute((i) => carry[i] ?? loadNumbers(given[i - carry.length], 0), "compute").map(
      ([value]) => value,
    );
    for (const [i, place] of entries(results, operands.results, t).entries()) place.store(values[carry.length + i], 1);
    // One value may be another's variable, so all are copied before any is assigned.
    const next = carry.map((_, i) => values[i].variable());
    for (const [i, variable] of carry.entries()) variable.assign(next[i]);
  });
  for (const [i, place] of whole("output", "final").entries()) place.store(carry[i], 1);
}

/** Runs `length` passes, from 1 up. The outputs are row-major, and no operand is complex. */
export function loopKernel({ formula, scalars }: Mapping, given: LoopOperands, length: number, reverse: boolean): void {
  const [initial, sequences, constants] = [given.initial, given.sequences, given.constants].map((views) =>
    views.map(contiguousView),
  );
  const operands = { ...given, initial, sequences, constants };
  const sizes = [
    ...[initial, constants].map((views) => views.map(({ shape }) => sizeOf(shape))),
    ...[sequences, given.results].map((views) => views.map(entrySize)),
  ];
  const { id, laneType } = vectorFormOf(formula);
  const kernel = kernelFor(
    "scan",
    laneType,
    `${id} ${sizes.join(";")} ${formula.results.map(({ dtype }) => dtype)}`,
    (k) => buildLoop(k, formula, operands),
  );
  launch(kernel, 1, 0, { ...operands, scalars, length, first: reverse ? length - 1 : 0, direction: reverse ? -1 : 1 });
}
