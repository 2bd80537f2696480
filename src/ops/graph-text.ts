// The graph behind a tensor, for Graphviz and Mermaid.

import { ancestryOf } from "../autodiff/propagate.js";
import { strict } from "../core/calls.js";
import { misuse, quote, show } from "../core/errors.js";
import { nameOf } from "../dispatch/primitive.js";
import { Variable } from "../dispatch/tape.js";
import { Tensor } from "../dispatch/tensor.js";

interface Drawing {
  /** Leaves first, then results in the order in which they were computed. */
  readonly boxes: readonly { readonly lines: readonly string[]; readonly isLeaf: boolean }[];
  readonly arrows: readonly (readonly [from: number, to: number])[];
}

function drawingOf(op: string, x: Tensor): Drawing {
  if (!(x instanceof Tensor)) throw misuse(op)`expected a tensor, got ${quote(x)}`;
  const root = x.variable ?? Object.assign(new Variable(x), { name: x.name });
  const used = new Set([root, ...ancestryOf([root]).nodes.flatMap((node) => node.inputs)]);
  const variables = [...used].filter((variable) => variable !== null).sort((a, b) => a.id - b.id);
  const numbers = new Map(variables.map((variable, i) => [variable, i]));
  return {
    boxes: variables.map((variable) => {
      const { name, node } = variable;
      return { lines: [name, node && nameOf(node), show(variable)].filter((line) => line !== null), isLeaf: !node };
    }),
    arrows: variables.flatMap(({ node }, to) =>
      (node?.inputs ?? []).flatMap((input) => (input ? [[numbers.get(input) as number, to] as const] : [])),
    ),
  };
}

/** The tensors that require a gradient and lead to `x`, with their names, ops and shapes, in Graphviz's language. */
export const toDot = /* @__PURE__ */ strict("toDot", (x: Tensor): string => {
  const { boxes, arrows } = drawingOf("toDot", x);
  // Graphviz reads HTML entities even in a plain label.
  const escaped = (line: string): string =>
    line
      .replace(/[\\"]/g, "\\$&")
      .replaceAll("&", "&amp;")
      .replace(/\r\n|[\n\r\u2028\u2029]/g, "\\n")
      .replace(/\p{Cc}/gu, " ");
  return [
    "digraph {",
    ...boxes.map(
      ({ lines, isLeaf }, i) =>
        `  n${i} [label="${lines.map(escaped).join("\\n")}", shape=${isLeaf ? "ellipse" : "box"}];`,
    ),
    ...arrows.map(([from, to]) => `  n${from} -> n${to};`),
    "}\n",
  ].join("\n");
});

/** The graph of `toDot`, as a Mermaid flowchart. */
export const toMermaid = /* @__PURE__ */ strict("toMermaid", (x: Tensor): string => {
  const { boxes, arrows } = drawingOf("toMermaid", x);
  const escaped = (line: string): string => line.replace(/[^\p{L}\p{N} _.,]/gu, (sign) => `#${sign.codePointAt(0)};`);
  // The last line is the shape, which is ours and harmless.
  const label = (lines: readonly string[]): string =>
    `"${[...lines.slice(0, -1).map(escaped), lines.at(-1)].join("<br/>")}"`;
  return [
    "flowchart TD",
    ...boxes.map(({ lines, isLeaf }, i) => `  n${i}${isLeaf ? `(${label(lines)})` : `[${label(lines)}]`}`),
    ...arrows.map(([from, to]) => `  n${from} --> n${to}`),
    "",
  ].join("\n");
});
