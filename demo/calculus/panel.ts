// The panel that differentiates an expression. All that it shows is computed afresh from its fields.
import * as pb from "pullback";
import { find, onResize, write } from "../dom.js";
import { messageOf } from "../remote.js";
import { differentiate, shown } from "./differentiate.js";
import { drawGraph } from "./graph.js";
import { parse, VARIABLES } from "./parse.js";

function variable(name: string): pb.Leaf {
  const { valueAsNumber } = find(name, HTMLInputElement);
  if (Number.isNaN(valueAsNumber)) throw new Error(`Type a number for ${name}.`);
  return pb.array(valueAsNumber, { requiresGrad: true });
}

function render(): void {
  const [formula, graph, figure] = [
    find("formula", HTMLInputElement),
    find("graph", SVGSVGElement),
    find("figure", HTMLElement),
  ];
  try {
    const variables = new Map(VARIABLES.map((name) => [name, variable(name)]));
    const steps = differentiate(parse(formula.value), variables);
    for (const [name, x] of variables) write(`by-${name}`, shown(x.grad, 5));
    write("value", shown(steps[steps.length - 1].value, 5));
    write("mistake", "");
    drawGraph(graph, steps, figure.clientWidth);
  } catch (error) {
    for (const id of ["value", ...VARIABLES.map((name) => `by-${name}`)]) write(id, "–");
    write("mistake", messageOf(error));
    graph.replaceChildren();
  }
}

/** Starts the panel. */
export function startCalculus(): void {
  find("calculus", HTMLElement).oninput = render;
  onResize(find("figure", HTMLElement), render);
  render();
}
