// Filters packed in panels, and the register tile that multiplies pixels by them. A panel holds 16 filters, with a row
// of one cache line for each tap and channel. So the packing suits every engine.
import { range, type Shape } from "../../../core/shape.js";
import { narrowView, permuteView, relayout, type View } from "../../../core/view.js";
import { currentEngine } from "../../../engines/select.js";
import { fillingWith } from "../../../formulas/mapping.js";
import type { KernelBuilder } from "../../../language/builder.js";
import { lanesOf } from "../../../language/ir.js";
import type { Int, Pointer, Vector } from "../../../language/values.js";
import { copyKernel, mapKernel } from "../../map.js";
import { cachedBytes } from "../../matmul/blocking.js";

/** The filters of a panel. */
export const PANEL = 16;
/** How many pointers to rows and panels stay in registers. */
const MOST_POINTERS = 10;
/** This many multiply-adds must be under way at once to keep a processor busy. */
const LEAST_SUMS = 8;

/** The shape [panels, rows, columns, channels, 16] of a packed weight. */
export const packedShape = ([filters, channels, ...size]: Shape): Shape => [
  Math.ceil(filters / PANEL),
  ...size,
  channels,
  PANEL,
];

/** Packs a weight. Zeros complete the last panel. */
export function packFilters(weight: View, packed: View): void {
  const { shape, steps, offset } = weight;
  const [whole, rest] = [Math.floor(shape[0] / PANEL), shape[0] % PANEL];
  const copy = (first: number, count: number, filters: number): void => {
    const source = relayout(
      weight,
      [count, filters, ...shape.slice(1)],
      [PANEL * steps[0], ...steps],
      offset + first * PANEL * steps[0],
    );
    copyKernel(permuteView(source, [0, 3, 4, 2, 1]), narrowView(narrowView(packed, 0, first, count), 4, 0, filters));
  };
  copy(0, whole, PANEL);
  if (rest === 0) return;
  mapKernel(fillingWith(0, packed.dtype), [], [narrowView(packed, 0, whole, 1)]);
  copy(whole, 1, rest);
}

/** The sums that are kept in registers: some rows of pixels times some panels. */
export interface PanelTile {
  readonly height: number;
  readonly panels: number;
}

/** The tile that is soonest through a product. One that hangs over an edge repeats the last row or panel. */
export function panelTile(rows: number, filters: number, depth: number): PanelTile {
  const { target } = currentEngine();
  const perPanel = PANEL / lanesOf(target, "float32");
  let [best, leastCost] = [{ height: 1, panels: 1 }, Infinity];
  for (let panels = 1; panels === 1 || 4 * depth * panels * PANEL <= 1.25 * cachedBytes(target); panels++) {
    const vectors = panels * perPanel;
    if (2 * vectors >= target.registers) break;
    for (let height = 1; height + panels <= MOST_POINTERS && (height + 1) * vectors < target.registers; height++) {
      // A row of a panel comes from further away than a pixel does.
      const loads = height + 2 * vectors;
      const pass = Math.max(height * vectors, loads, LEAST_SUMS) + loads / 4;
      const cost = pass * Math.ceil(rows / height) * Math.ceil(filters / (panels * PANEL));
      if (cost < leastCost) [best, leastCost] = [{ height, panels }, cost];
    }
  }
  return best;
}

/** How a tile goes along the depth. */
export interface Pace {
  /** The passes in one turn of the loop. It divides each length. */
  readonly unroll: number;
  /** The cache lines that a turn fetches ahead. */
  readonly fetches: number;
}

/** The pace for runs of this length. If `strips` tiles use the same panels, together they fetch the next ones. */
export function paceFor({ panels }: PanelTile, length: number, strips: number): Pace {
  const unroll = [4, 3, 5, 7, 2].find((passes) => length % passes === 0) ?? 1;
  return { unroll, fetches: Math.ceil((unroll * panels) / Math.max(strips, panels)) };
}

/** In a kernel: one tile of a product. */
export class PanelProduct {
  /** For each row, the vectors along the filters. */
  readonly sums: readonly (readonly Vector[])[];
  private readonly panels: readonly Pointer[];

  /** `ahead` is a variable that runs through memory which later tiles will read. */
  constructor(
    private readonly k: KernelBuilder,
    height: number,
    panels: readonly Pointer[],
    private readonly pace: Pace,
    private readonly ahead: Pointer,
  ) {
    this.sums = range(height).map(() => range((panels.length * PANEL) / k.lanes).map(() => k.constant(0).variable()));
    this.panels = panels.map((panel) => panel.variable());
  }

  /** Adds the products of a run of each row's entries with the panels' next rows. It moves the rows on. */
  add(rows: readonly Pointer[], length: Int): void {
    const { k, sums, panels, ahead } = this;
    const { unroll, fetches } = this.pace;
    const remaining = length.variable();
    k.while(remaining.greater(0), () => {
      for (let pass = 0; pass < unroll; pass++) {
        const filters = panels.flatMap((panel) =>
          range(PANEL / k.lanes).map((j) => panel.at(pass * PANEL + j * k.lanes).load()),
        );
        for (const [i, row] of rows.entries()) {
          const pixel = row.at(pass).loadSplat();
          for (const [j, sum] of sums[i].entries()) sum.set(pixel.mulAdd(filters[j], sum));
        }
        if (pass < fetches) ahead.at(pass * PANEL).prefetch();
      }
      for (const row of rows) row.advance(unroll);
      for (const panel of panels) panel.advance(unroll * PANEL);
      ahead.advance(fetches * PANEL);
      remaining.set(remaining.sub(unroll));
    });
  }

  /** Stores the sums in local memory, row after row. */
  store(to: Pointer): void {
    for (const [i, sum] of this.sums.flat().entries()) to.at(i * this.k.lanes).store(sum);
  }
}

/** In a kernel: where each of a tile's panels begins, for the filters from `first` on. */
export function panelsFrom(k: KernelBuilder, first: Int, count: number): Pointer[] {
  const last = k.int("filters").sub(1).and(-PANEL);
  return range(count).map((i) =>
    k.input("packed").at(
      first
        .add(i * PANEL)
        .min(last)
        .mul(k.int("filterSize")),
    ),
  );
}
