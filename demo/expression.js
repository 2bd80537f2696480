// Evaluates a typed expression with pb.expr, and draws the graph that it leaves.
import * as pb from "pullback";
import { svg } from "./svg.js";

const FUNCTIONS = ["sin", "cos", "tan", "exp", "log", "sqrt", "tanh", "sigmoid", "relu", "abs"];
const [BOX_WIDTH, BOX_HEIGHT, COLUMN, ROW] = [92, 34, 132, 52];

/** Where the bracket that opens at `start` closes. */
function closing(text, start) {
  for (let [i, depth] = [start, 0]; i < text.length; i++) {
    depth += { "(": 1, ")": -1 }[text[i]] ?? 0;
    if (depth === 0) return i;
  }
  throw new Error("A bracket is not closed.");
}

/** Each variable and each call of a function becomes an operand of the template. */
export function evaluate(text, variables) {
  const [parts, operands, names] = [[], [], /(?<![\w.])[a-z]\w*/gi];
  let done = 0;
  for (let match = names.exec(text); match; match = names.exec(text)) {
    const [name] = match;
    parts.push(text.slice(done, match.index));
    if (FUNCTIONS.includes(name) && text[names.lastIndex] === "(") {
      const end = closing(text, names.lastIndex);
      operands.push(pb[name](evaluate(text.slice(names.lastIndex + 1, end), variables)));
      names.lastIndex = end + 1;
    } else if (variables.has(name)) operands.push(variables.get(name));
    else
      throw new Error(
        `Use ${[...variables.keys()].join(", ")}, and ${FUNCTIONS.map((known) => `${known}()`).join(", ")}.`,
      );
    done = names.lastIndex;
  }
  return pb.expr([...parts, text.slice(done)], ...operands);
}

/** Draws the graph of a result from left to right. */
export function drawGraph(target, result) {
  const dot = pb.toDot(result);
  const arrows = [...dot.matchAll(/n(\d+) -> n(\d+)/g)].map((match) => match.slice(1).map(Number));
  const boxes = [...dot.matchAll(/label="([^\\"]*).*shape=(\w+)/g)].map(([, label, shape]) => ({
    label,
    isLeaf: shape === "ellipse",
    column: 0,
  }));
  for (const [from, to] of arrows) boxes[to].column = Math.max(boxes[to].column, boxes[from].column + 1);
  // Each box sits level with what feeds it, or at the next free place below.
  for (const [i, box] of boxes.entries()) {
    const rows = arrows.filter(([, to]) => to === i).map(([from]) => boxes[from].row);
    box.row = rows.length > 0 ? rows.reduce((a, b) => a + b) / rows.length : 0;
    while (boxes.slice(0, i).some((other) => other.column === box.column && Math.abs(other.row - box.row) < 1))
      box.row += 0.5;
    Object.assign(box, { x: 2 + box.column * COLUMN, y: 2 + box.row * ROW + BOX_HEIGHT / 2 });
  }
  const [width, height] = [
    Math.max(...boxes.map(({ x }) => x)) + BOX_WIDTH + 2,
    Math.max(...boxes.map(({ y }) => y)) + BOX_HEIGHT,
  ];
  target.setAttribute("viewBox", `0 0 ${width} ${height}`);
  target.style.maxWidth = `${width}px`;
  target.replaceChildren(
    ...arrows.map(([from, to]) => {
      const [a, b] = [boxes[from], boxes[to]];
      return svg("path", {
        d: `M${a.x + BOX_WIDTH},${a.y} H${b.x - 40} C${b.x - 20},${a.y} ${b.x - 20},${b.y} ${b.x},${b.y}`,
      });
    }),
    ...boxes.flatMap(({ label, isLeaf, x, y }) => [
      svg("rect", {
        class: isLeaf ? "leaf" : "op",
        x,
        y: y - BOX_HEIGHT / 2,
        width: BOX_WIDTH,
        height: BOX_HEIGHT,
        rx: isLeaf ? 17 : 8,
      }),
      svg("text", { x: x + BOX_WIDTH / 2, y: y + 5, "text-anchor": "middle" }, label),
    ]),
  );
}
