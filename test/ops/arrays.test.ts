import * as pb from "pullback";
import { type Row, testTable } from "./harness.js";

const total = (values: number[]) => values.reduce((a, b) => a + b, 0);
const mean = (values: number[]) => total(values) / values.length;
const variance = (values: number[]) => mean(values.map((x) => (x - mean(values)) ** 2));
const columnsOf = (x: number[][]) => x[0].map((_, j) => x.map((row) => row[j]));
const running = (fold: (values: number[]) => number) => (values: number[]) =>
  values.map((_, i) => fold(values.slice(0, i + 1)));
const product = (values: number[]) => values.reduce((a, b) => a * b, 1);
const times = (a: number[][], b: number[][]) =>
  a.map((row) => columnsOf(b).map((column) => total(row.map((x, i) => x * column[i]))));

const matrix = (op: Row["op"], reference?: (x: number[][]) => unknown, range?: Row["range"]): Row => ({
  op,
  reference,
  range,
  shapes: [[3, 4]],
  large: [[[35, 68]]],
});

/** Each op along the rows and down the columns. */
function alongAxes(references: Record<string, (values: number[]) => number | number[]>, range?: Row["range"]) {
  const down = (results: any[]) => (Array.isArray(results[0]) ? columnsOf(results) : results);
  return Object.fromEntries(
    Object.entries(references).flatMap(([name, f]) => [
      [
        `${name} along rows`,
        matrix(
          (x: any) => x[name](1),
          (x) => x.map(f),
          range,
        ),
      ],
      [
        `${name} down columns`,
        matrix(
          (x: any) => x[name](0),
          (x) => down(columnsOf(x).map(f)),
          range,
        ),
      ],
    ]),
  );
}

testTable({
  ...alongAxes({
    sum: total,
    mean,
    max: (values) => Math.max(...values),
    min: (values) => Math.min(...values),
    argmax: (values) => values.indexOf(Math.max(...values)),
    var: variance,
    std: (values) => Math.sqrt(variance(values)),
    norm: (values) => Math.hypot(...values),
    logsumexp: (values) => Math.log(total(values.map(Math.exp))),
    softmax: (values) => values.map((x) => Math.exp(x) / total(values.map(Math.exp))),
    logSoftmax: (values) => values.map((x) => x - Math.log(total(values.map(Math.exp)))),
    cumsum: running(total),
    sort: (values) => values.toSorted((a, b) => a - b),
  }),
  ...alongAxes({ prod: product, cumprod: running(product) }, [0.8, 1.2]),
  "sum of many": { op: (x) => x.sum([0, 2]), shapes: [[2, 3, 2]], large: [[[300, 3, 70]], [[1, 1, 70_001]]] },
  "softmax of long rows": { op: (x) => x.softmax(), shapes: [[3]], large: [[[3, 9001]]] },
  "norm of order 3": matrix(
    (x) => x.norm(1, { ord: 3 }),
    (x) => x.map((row) => Math.cbrt(total(row.map((value) => Math.abs(value) ** 3)))),
  ),
  "masked mean": matrix(
    (x) => x.withMask(x.less(-1)).mean(),
    (x) => mean(x.flat().filter((value) => value >= -1)),
  ),
  "masked softmax": matrix((x) => x.withMask(x.less(-1)).softmax()),
  "masked product": matrix((x) => x.withMask(x.less(-1)).matmul(x.T)),
  topk: matrix(
    (x) => x.topk(2).values,
    (x) => x.map((row) => row.toSorted((a, b) => b - a).slice(0, 2)),
  ),

  transpose: matrix((x) => x.T, columnsOf),
  "reshape of a transpose": matrix(
    (x) => x.T.reshape(-1),
    (x) => columnsOf(x).flat(),
  ),
  broadcastTo: matrix(
    (x) => x.broadcastTo([2, ...x.shape]),
    (x) => [x, x],
  ),
  flip: matrix(
    (x) => x.flip(0),
    (x) => x.toReversed(),
  ),
  roll: matrix(
    (x) => x.roll(1, 0),
    (x) => [x[2], x[0], x[1]],
  ),
  repeat: matrix(
    (x) => x.repeat(2, 0),
    (x) => x.flatMap((row) => [row, row]),
  ),
  tile: matrix(
    (x) => x.tile([2]),
    (x) => x.map((row) => [...row, ...row]),
  ),
  pad: matrix(
    (x) =>
      x.pad(
        [
          [0, 0],
          [1, 0],
        ],
        { value: 5 },
      ),
    (x) => x.map((row) => [5, ...row]),
  ),
  "reflecting pad": matrix(
    (x) =>
      x.pad(
        [
          [1, 1],
          [0, 0],
        ],
        { mode: "reflect" },
      ),
    (x) => [x[1], ...x, x[1]],
  ),
  tril: matrix(
    (x) => x.tril(),
    (x) => x.map((row, i) => row.map((value, j) => (j <= i ? value : 0))),
  ),
  "diag and trace": matrix((x) => x.diag(1).diag().add(x.trace())),
  slices: matrix(
    (x) => x.get("::-2", "1:"),
    (x) => [x[2].slice(1), x[0].slice(1)],
  ),
  "rows by index": matrix(
    (x) => x.get([2, 0, 2]),
    (x) => [x[2], x[0], x[2]],
  ),
  "entries by index": matrix(
    (x) => x.get([2, 0], [1, -1]),
    (x) => [x[2][1], x[0][3]],
  ),
  "with a slice": matrix(
    (x) => x.with(x.get(0).square(), 1),
    (x) => [x[0], x[0].map((value) => value ** 2), x[2]],
  ),
  "with repeated indices": matrix(
    (x) => x.with(x.get(":2"), [2, 2]),
    (x) => [x[0], x[1], x[1]],
  ),
  scatterAdd: matrix(
    (x) => x.scatterAdd([[0], [0]], x.get("1:3"), 0),
    (x) => [columnsOf(x).map(total), x[1], x[2]],
  ),
  "split and stack": matrix((x) => pb.stack(x.split(2, 1).reverse())),
  concatenate: matrix(
    (x) => pb.concatenate([x, x.get(":1")]),
    (x) => [...x, x[0]],
  ),
  rearrange: matrix((x) => x.rearrange("a (b c) -> c (a b)", { c: 2 })),
  reducePattern: matrix((x) => x.reducePattern("a (b 2) -> b", "mean")),

  matmul: {
    op: pb.matmul,
    shapes: [
      [2, 3],
      [3, 4],
    ],
    large: [
      [
        [37, 530],
        [530, 70],
      ],
    ],
    reference: times,
  },
  "matmul of stacks": {
    op: pb.matmul,
    shapes: [
      [2, 1, 2, 3],
      [2, 3, 2],
    ],
    large: [
      [
        [2, 1, 19, 33],
        [3, 33, 21],
      ],
    ],
  },
  "complex matmul": {
    op: (a, b) => pb.complex(a, b).matmul(pb.complex(b, 1).T),
    shapes: [
      [2, 3],
      [2, 3],
    ],
    large: [
      [
        [20, 33],
        [20, 33],
      ],
    ],
  },
  outer: { op: pb.outer, shapes: [[2], [3]], reference: (a, b) => times(columnsOf([a]), [b]) },
  einsum: {
    op: (a, b, c) => pb.einsum("ij,jk,kl->il", a, b, c),
    shapes: [
      [2, 3],
      [3, 4],
      [4, 2],
    ],
    reference: (a, b, c) => times(times(a, b), c),
  },
  checkpoint: {
    op: pb.checkpoint((a, b) => a.matmul(b).tanh().softmax()),
    shapes: [
      [2, 3],
      [3, 4],
    ],
  },
});
