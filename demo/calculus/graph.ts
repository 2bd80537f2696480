// Draws a computation as boxes and arrows: from left to right where that fits, and otherwise downward.
import { Graph, layout } from "@dagrejs/dagre";
import { svg } from "../dom.js";
import { type Step, shown } from "./differentiate.js";

const BOX = { width: 68, height: 42 };
const [PORT_SPACING, ARROW_LENGTH] = [14, 6];

interface Point {
  x: number;
  y: number;
}

/** Where everything goes. A route has the middle of its arrow in each rank, from its source to its target. */
function arrange(steps: readonly Step[], isDownward: boolean) {
  const graph = new Graph().setGraph({
    rankdir: isDownward ? "TB" : "LR",
    ranksep: 40,
    nodesep: 12,
    edgesep: 14,
    marginx: 2,
    marginy: 2,
  });
  for (const [id, { inputs }] of steps.entries()) {
    graph.setNode(`${id}`, { ...BOX });
    for (const input of inputs) graph.setEdge(`${input}`, `${id}`, {});
  }
  layout(graph);
  const centres: Point[] = steps.map((_, id) => graph.node(`${id}`));
  const routeOf = (from: number, to: number): Point[] => {
    // Dagre's points alternate between the ranks and the gaps, and its ends lie on the boxes' borders.
    const points: Point[] = graph.edge(`${from}`, `${to}`).points;
    return [centres[from], ...points.filter((_, i) => i % 2 === 0).slice(1, -1), centres[to]];
  };
  const routes = steps.map(({ inputs }, id) => inputs.map((input) => routeOf(input, id)));
  const reach = (axis: keyof Point, size: number) =>
    Math.max(...[...centres, ...routes.flat(2)].map((point) => point[axis])) + size / 2 + 2;
  return { isDownward, centres, routes, width: reach("x", BOX.width), height: reach("y", BOX.height) };
}

/** The arrows into one box. Each runs straight through the ranks and bends only between them, so it meets no box. */
function arrowsInto(routes: readonly Point[][], isDownward: boolean): SVGElement[] {
  const half = (isDownward ? BOX.height : BOX.width) / 2;
  const at = (along: number, across: number) => (isDownward ? `${across},${along}` : `${along},${across}`);
  const turned = routes.map((route) =>
    route.map(({ x, y }) => (isDownward ? { along: y, across: x } : { along: x, across: y })),
  );
  // They enter side by side, in the order in which they arrive.
  turned.sort((a, b) => a[a.length - 2].across - b[b.length - 2].across);
  return turned.map((route, port) => {
    const bends = route.slice(1).map(({ along, across }, i) => {
      const isLast = i === route.length - 2;
      const [start, end] = [route[i].along + half, along - half - (isLast ? ARROW_LENGTH : 0)];
      const [from, to] = [route[i].across, across + (isLast ? (port - (routes.length - 1) / 2) * PORT_SPACING : 0)];
      const middle = (start + end) / 2;
      return `${i > 0 ? "L" : "M"}${at(start, from)} C${at(middle, from)} ${at(middle, to)} ${at(end, to)}`;
    });
    return svg("path", { class: "arrow", d: bends.join(" "), "marker-end": "url(#head)" });
  });
}

function box({ label, kind, value }: Step, { x, y }: Point): SVGElement[] {
  const frame = svg("rect", {
    class: kind,
    x: x - BOX.width / 2,
    y: y - BOX.height / 2,
    ...BOX,
    rx: kind === "op" ? 8 : 21,
  });
  if (kind === "constant") return [frame, svg("text", { class: "name", x, y: y + 5 }, shown(value, 4))];
  return [frame, svg("text", { class: "name", x, y: y - 3 }, label), svg("text", { x, y: y + 13 }, shown(value, 3))];
}

/** Draws the steps at full size. One that is wider than `room` even downward is left to scroll. */
export function drawGraph(target: SVGSVGElement, steps: readonly Step[], room: number): void {
  const wide = arrange(steps, false);
  const { isDownward, centres, routes, width, height } = wide.width <= room ? wide : arrange(steps, true);
  const head = {
    id: "head",
    orient: "auto",
    refY: 3,
    markerWidth: ARROW_LENGTH,
    markerHeight: 6,
    markerUnits: "userSpaceOnUse",
  };
  target.setAttribute("width", `${width}`);
  target.setAttribute("height", `${height}`);
  target.replaceChildren(
    svg("marker", head, svg("polygon", { points: `0,0 ${ARROW_LENGTH},3 0,6` })),
    ...routes.flatMap((own) => arrowsInto(own, isDownward)),
    ...steps.flatMap((step, id) => box(step, centres[id])),
  );
}
