// Draws figures as SVG. `plot`, `heatMap` and `bars` each make a panel, and `saveFigure` lays panels out in a file.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

const COLORS = ["#2563eb", "#ea580c", "#059669", "#9333ea", "#dc2626", "#64748b"];
const [INK, GRID, MISSING] = ["#1e293b", "#e2e8f0", "#22d3ee"];
/** The colours that a heat map passes through, from its lowest value to its highest. */
const RAMPS = {
  rising: ["#080620", "#5b1a78", "#c43c55", "#f98e1c", "#fdf8b0"],
  diverging: ["#1d4ed8", "#93c5fd", "#f8fafc", "#fca5a5", "#b91c1c"],
};

/** A drawing that `saveFigure` can place. */
export interface Panel {
  readonly width: number;
  readonly height: number;
  readonly body: string;
}

/** Numbers, of which `null` and NaN are missing. */
type Values = ArrayLike<number | null>;
type Attributes = Record<string, string | number>;
type Pixel = [x: number, y: number];

interface Look {
  label?: string;
  color?: string;
}

/** A line or a set of dots. `x` counts from 0 if it is absent, and `error` gives dots their bars and a line its band. */
export interface Series extends Look {
  y: Values;
  x?: Values;
  error?: Values;
  dots?: boolean;
  dashed?: boolean;
}

interface Frame {
  title?: string;
  xLabel?: string;
  yLabel?: string;
  width?: number;
  height?: number;
}

interface Axis {
  readonly ticks: number[];
  place(value: number): number;
}

interface Point {
  readonly x: number;
  readonly y: number;
  readonly error: number;
}

const numbersOf = (values: Values) => Array.from(values, (value) => value ?? Number.NaN);
const asText = (value: string) => value.replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
const brief = (value: number) => {
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(size >= 1000 ? 6 : 3));
  return size > 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
};

function element(name: string, attributes: Attributes, content = ""): string {
  const shown = (value: string | number) => (typeof value === "number" ? Number(value.toFixed(2)) : asText(value));
  const pairs = Object.entries(attributes).map(([key, value]) => ` ${key}="${shown(value)}"`);
  return `<${name}${pairs.join("")}${content ? `>${content}</${name}>` : "/>"}`;
}
const text = (x: number, y: number, words?: string, anchor = "middle", more: Attributes = {}) =>
  words === undefined ? "" : element("text", { x, y, "text-anchor": anchor, ...more }, asText(words));
const rule = (x1: number, y1: number, x2: number, y2: number, stroke = GRID, more: Attributes = {}) =>
  element("line", { x1, y1, x2, y2, stroke, ...more });
const box = (x: number, y: number, width: number, height: number, fill: string) =>
  element("rect", { x, y, width, height, fill });

function panel(width: number, height: number, title: string | undefined, parts: string[]): Panel {
  return { width, height, body: [text(width / 2, 20, title, "middle", { class: "title" }), ...parts].join("\n") };
}

function extentOf(values: number[]): [low: number, high: number] {
  const finite = values.filter(Number.isFinite);
  if (finite.length === 0) return [0, 1];
  const [low, high] = [finite.reduce((a, b) => Math.min(a, b)), finite.reduce((a, b) => Math.max(a, b))];
  return low < high ? [low, high] : [low - 0.5, high + 0.5];
}

/** Maps values to the pixels from `start` to `end`, and picks round values to mark. */
function axisFor(values: number[], start: number, end: number, log = false): Axis {
  const warp = log ? Math.log10 : (value: number) => value;
  const [low, high] = extentOf(values.map(warp));
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = Math.max(
    ([1, 2, 5].find((factor) => (high - low) / (factor * power) <= 6.5) ?? 10) * power,
    log ? 1 : 0,
  );
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  const marks = Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
  return {
    ticks: marks.map((mark) => (log ? 10 ** mark : mark)),
    place: (value) => start + ((warp(value) / step - first) / (last - first)) * (end - start),
  };
}

/** A row of the labels of those series that have one. */
function legend(series: (Look & { color: string })[], left: number): string[] {
  let x = left;
  return series.flatMap(({ label, color }) => {
    if (label === undefined) return [];
    const entry = [box(x, 33, 10, 10, color), text(x + 15, 42, label, "start")];
    x += 30 + 6.6 * label.length;
    return entry;
  });
}

const withColors = <T extends Look>(series: readonly T[]) =>
  series.map((one, i) => ({ ...one, color: one.color ?? COLORS[i % COLORS.length] }));
const pathOf = (points: Pixel[]) => points.map((point) => point.map((pixel) => pixel.toFixed(1)).join(",")).join(" ");

function drawSeries(series: Series & { points: Point[]; color: string }, across: Axis, up: Axis): string[] {
  const { points, dots, dashed, color } = series;
  const at = ({ x, y, error }: Point, side = 0): Pixel => [across.place(x), up.place(y + side * error)];
  const visible = points.filter((point) => at(point).every(Number.isFinite));
  const uncertain = visible.filter(({ error }) => error > 0);
  if (dots) {
    return [
      ...uncertain.map((point) => rule(...at(point, -1), ...at(point, 1), color, { opacity: 0.6 })),
      ...visible.map((point) => element("circle", { cx: at(point)[0], cy: at(point)[1], r: 2.5, fill: color })),
    ];
  }
  const band = [...uncertain.map((point) => at(point, 1)), ...uncertain.map((point) => at(point, -1)).reverse()];
  const stroke = { fill: "none", stroke: color, "stroke-width": 2, "stroke-dasharray": dashed ? "6 4" : "none" };
  return [
    band.length > 0 ? element("polygon", { points: pathOf(band), fill: color, opacity: 0.2 }) : "",
    element("polyline", { points: pathOf(visible.map((point) => at(point))), ...stroke }),
  ];
}

/**
 * Lines and points. Points without a value are left out.
 * @example plot([{ y: losses, label: "training" }], { title: "Loss", xLabel: "step", logY: true })
 */
export function plot(series: readonly Series[], options: Frame & { logX?: boolean; logY?: boolean } = {}): Panel {
  const { title, xLabel, yLabel, logX, logY, width = 520, height = 340 } = options;
  const [left, right, top, bottom] = [66, width - 22, 56, height - 44];
  const drawn = withColors(series).map((one) => ({
    ...one,
    points: numbersOf(one.y).map((y, i) => ({ x: one.x?.[i] ?? i, y, error: one.error?.[i] ?? 0 })),
  }));
  const points = drawn.flatMap((one) => one.points);
  const [xs, ys] = [points.map(({ x }) => x), points.flatMap(({ y, error }) => [y - error, y + error])];
  const [across, up] = [axisFor(xs, left, right, logX), axisFor(ys, bottom, top, logY)];
  return panel(width, height, title, [
    ...across.ticks.map((tick) => rule(across.place(tick), top, across.place(tick), bottom)),
    ...across.ticks.map((tick) => text(across.place(tick), bottom + 16, brief(tick))),
    ...up.ticks.map((tick) => rule(left, up.place(tick), right, up.place(tick))),
    ...up.ticks.map((tick) => text(left - 6, up.place(tick) + 4, brief(tick), "end")),
    text((left + right) / 2, height - 10, xLabel),
    text(-(top + bottom) / 2, 16, yLabel, "middle", { transform: "rotate(-90)" }),
    ...legend(drawn, left),
    ...drawn.flatMap((one) => drawSeries(one, across, up)),
  ]);
}

function colorAt(ramp: string[], fraction: number): string {
  const position = Math.min(Math.max(fraction, 0), 1) * (ramp.length - 1);
  const stop = Math.min(Math.floor(position), ramp.length - 2);
  const channels = [1, 3, 5].map((at) => {
    const [from, to] = [ramp[stop], ramp[stop + 1]].map((color) => Number.parseInt(color.slice(at, at + 2), 16));
    return Math.round(from + (to - from) * (position - stop));
  });
  return `rgb(${channels})`;
}

/**
 * A picture of rows of numbers, the first row on top, with a colour scale. `diverging` centres the scale on 0, `range`
 * fixes its ends, and `null` or NaN is painted in the colour `missing`.
 * @example heatMap(image.toArray(), { title: "Detector", xLabel: "pixel" })
 */
export function heatMap(
  values: readonly Values[],
  options: Frame & { diverging?: boolean; range?: [number, number]; missing?: string } = {},
): Panel {
  const rows = values.map(numbersOf);
  const { title, xLabel, yLabel, diverging, missing = MISSING, width = 360, height = 340 } = options;
  const [left, right, top, bottom] = [28, width - 76, 40, height - 44];
  const extent = extentOf(rows.flat());
  const reach = Math.max(-extent[0], extent[1]);
  const [low, high] = options.range ?? (diverging ? [-reach, reach] : extent);
  const ramp = diverging ? RAMPS.diverging : RAMPS.rising;
  const [cellWidth, cellHeight] = [(right - left) / rows[0].length, (bottom - top) / rows.length];
  const colorOf = (value: number) => (Number.isFinite(value) ? colorAt(ramp, (value - low) / (high - low)) : missing);
  // Cells overlap a little, so that no seam shows between them.
  const cell = (value: number, i: number, j: number) =>
    box(left + j * cellWidth, top + i * cellHeight, cellWidth + 0.5, cellHeight + 0.5, colorOf(value));
  const shades = 64;
  const shade = (i: number) =>
    box(
      right + 10,
      top + (i * (bottom - top)) / shades,
      12,
      (bottom - top) / shades + 0.5,
      colorAt(ramp, 1 - i / shades),
    );
  const cells = rows.flatMap((row, i) => Array.from(row, (value, j) => cell(value, i, j)));
  const scale = Array.from({ length: shades }, (_, i) => shade(i));
  return panel(width, height, title, [
    element("g", { "shape-rendering": "crispEdges" }, [...cells, ...scale].join("")),
    ...[0, 0.5, 1].map((at) =>
      text(right + 26, bottom + 4 - at * (bottom - top), brief(low + at * (high - low)), "start"),
    ),
    text((left + right) / 2, bottom + 20, xLabel),
    text(-(top + bottom) / 2, 18, yLabel, "middle", { transform: "rotate(-90)" }),
  ]);
}

/**
 * Horizontal bars from 0 up, a group for each name. A value that is missing gets no bar.
 * `mark` draws a dashed line at that value.
 * @example bars(["mlp", "cnn"], [{ values: [0.7, 0.5], label: "compiled" }], { xLabel: "time ratio", mark: 1 })
 */
export function bars(
  names: readonly string[],
  series: readonly (Look & { values: Values })[],
  { title, xLabel, mark, width = 620 }: Pick<Frame, "title" | "xLabel" | "width"> & { mark?: number } = {},
): Panel {
  const [thickness, gap] = [16, 12];
  const pitch = series.length * thickness + gap;
  const [left, right, top] = [20 + 6.8 * Math.max(...names.map((name) => name.length)), width - 50, 56];
  const bottom = top + names.length * pitch;
  const drawn = withColors(series);
  const across = axisFor([0, mark ?? 0, ...series.flatMap(({ values }) => numbersOf(values))], left, right);
  const bar = (value: number, y: number, color: string) =>
    box(left, y, across.place(value) - left, thickness - 2, color) +
    text(across.place(value) + 4, y + 11, brief(value), "start");
  return panel(width, bottom + 44, title, [
    ...across.ticks.map((tick) => rule(across.place(tick), top, across.place(tick), bottom)),
    ...across.ticks.map((tick) => text(across.place(tick), bottom + 16, brief(tick))),
    ...names.map((name, i) => text(left - 8, top + (i + 0.5) * pitch + 3, name, "end")),
    mark === undefined ? "" : rule(across.place(mark), top, across.place(mark), bottom, INK, { "stroke-dasharray": 4 }),
    ...drawn.flatMap(({ values, color }, j) =>
      numbersOf(values).map((value, i) =>
        Number.isFinite(value) ? bar(value, top + i * pitch + gap / 2 + j * thickness, color) : "",
      ),
    ),
    text((left + right) / 2, bottom + 34, xLabel),
    ...legend(drawn, left),
  ]);
}

/** Writes panels to an SVG file, `columns` in each row. Makes the folder if it is missing, and returns the path. */
export function saveFigure(path: string, panels: readonly Panel[], { columns = panels.length } = {}): string {
  const groups: string[] = [];
  let [width, height] = [0, 0];
  for (let first = 0; first < panels.length; first += columns) {
    const row = panels.slice(first, first + columns);
    let x = 0;
    for (const one of row) {
      groups.push(element("g", { transform: `translate(${x} ${height})` }, one.body));
      x += one.width;
    }
    width = Math.max(width, x);
    height += Math.max(...row.map((one) => one.height));
  }
  const style = `text { font: 12px system-ui, sans-serif; fill: ${INK} } .title { font-size: 14px; font-weight: 600 }`;
  const content = [element("style", {}, style), box(0, 0, width, height, "white"), ...groups].join("\n");
  const frame = { xmlns: "http://www.w3.org/2000/svg", width, height, viewBox: `0 0 ${width} ${height}` };
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${element("svg", frame, content)}\n`);
  return path;
}
