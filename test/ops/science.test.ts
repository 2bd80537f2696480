import * as pb from "pullback";
import * as fft from "pullback/fft";
import * as linalg from "pullback/linalg";
import { type Row, testTable } from "./harness.js";

const dominant = (a: pb.Tensor) => a.add(pb.eye(a.shape.at(-1)!).mul(4));
const symmetric = (a: pb.Tensor) => a.add(a.swapaxes(-1, -2).conj()).div(2);
const complexified = (a: pb.Tensor) => pb.complex(a, a.flip(-1).square());
const square = (op: Row["op"]): Row => ({ op, shapes: [[2, 3, 3]] });
const bothWays = (name: string, op: Row["op"]) => ({
  [`${name}, tall`]: { op, shapes: [[4, 2]] },
  [`${name}, wide`]: { op, shapes: [[2, 4]] },
});

/** The transform by its definition. */
const slowly = (sign: number) => (re: number[], im: number[]) =>
  re.map((_, k) => {
    const angles = re.map((_, j) => (sign * 2 * Math.PI * j * k) / re.length);
    const sum = (term: (angle: number, j: number) => number) =>
      angles.reduce((total, angle, j) => total + term(angle, j), 0) / (sign > 0 ? re.length : 1);
    return {
      re: sum((angle, j) => re[j] * Math.cos(angle) - im[j] * Math.sin(angle)),
      im: sum((angle, j) => re[j] * Math.sin(angle) + im[j] * Math.cos(angle)),
    };
  });

testTable({
  solve: { op: (a, b) => linalg.solve(dominant(a), b), shapes: [[2, 3, 3], [3]] },
  "complex solve": {
    op: (a, b) => linalg.solve(pb.complex(dominant(a), a.T), b),
    shapes: [
      [3, 3],
      [3, 2],
    ],
  },
  solveTriangular: {
    op: (a, b) => linalg.solveTriangular(dominant(a), b, { upper: true }),
    shapes: [
      [3, 3],
      [3, 2],
    ],
  },
  inv: square((a) => linalg.inv(dominant(a))),
  det: square(linalg.det),
  slogdet: square((a) => linalg.slogdet(dominant(a))[1]),
  cholesky: square((a) => linalg.cholesky(dominant(symmetric(a)))),
  eigenvalues: square((a) => linalg.eigh(symmetric(a))[0]),
  eigenvectors: square((a) => linalg.eigh(symmetric(a))[1].square()),
  ...bothWays("qr", (a) => pb.concatenate(linalg.qr(a).map((x) => x.flatten()))),
  ...bothWays("svd", (a) => pb.concatenate(linalg.svd(a).map((x) => x.square().flatten()))),
  ...bothWays("pinv", (a) => linalg.pinv(a)),
  ...bothWays("lu", (a) => pb.concatenate(linalg.lu(a).map((x) => x.flatten()))),
  ...bothWays("svdvals", linalg.svdvals),
  ...bothWays("complex svd", (a) => pb.concatenate(linalg.svd(complexified(a)).map((x) => x.flatten()))),
  ...bothWays("complex lstsq", (a) => linalg.lstsq(complexified(a), a.get(":", 0).cos())[0]),
  "complete qr": {
    op: (a) => linalg.qr(complexified(a), { mode: "complete" })[0].get(":", "2:").abs().square().sum(1),
    shapes: [[4, 2]],
  },
  "complex eigh": square((a) => linalg.eigh(symmetric(complexified(a)))[1]),
  "complex det": square((a) => linalg.det(complexified(a))),
  eigvalsh: square((a) => linalg.eigvalsh(symmetric(a))),
  eig: square((a) => linalg.eig(a)[1]),
  eigvals: square(linalg.eigvals),
  expm: square(linalg.expm),
  matrixPower: square((a) => linalg.matrixPower(dominant(a), -3)),
  matrixRank: square(linalg.matrixRank),
  matrixNorm: square((a) => linalg.matrixNorm(a, { ord: "nuc" })),
  cond: square((a) => linalg.cond(dominant(a), { p: 1 })),
  choSolve: { op: (a, b) => linalg.choSolve(dominant(a), b), shapes: [[3, 3], [3]] },
  "masked vecdot": { op: (a, b) => linalg.vecdot(a.withMask([0, 1, 0]), b), shapes: [[3], [2, 3]] },
  lstsq: { op: (a, b) => linalg.lstsq(a, b)[0], shapes: [[4, 2], [4]] },

  ...Object.fromEntries(
    [1, 6, 29, 120].flatMap((n) => [
      [
        `fft of ${n}`,
        { op: (re, im) => fft.fft(pb.complex(re, im)), shapes: [[n], [n]], reference: slowly(-1) } as Row,
      ],
      [
        `ifft of ${n}`,
        { op: (re, im) => fft.ifft(pb.complex(re, im)), shapes: [[n], [n]], reference: slowly(1) } as Row,
      ],
    ]),
  ),
  rfft: {
    op: (x) => fft.rfft(x, { axis: 0, norm: "ortho" }),
    shapes: [[5, 2]],
    large: [[[4096, 2]], [[2053, 1]], [[35, 19]]],
  },
  irfft: {
    op: (re, im) => fft.irfft(pb.complex(re, im), { n: 7 }),
    shapes: [
      [2, 5],
      [2, 5],
    ],
  },
  "irfft2 and idct": { op: (x) => fft.idct(fft.irfft2(x)), shapes: [[3, 3]] },
  "rfft2 and irfftn": { op: (x) => fft.irfftn(fft.rfft2(x).square(), { s: [2, 5] }), shapes: [[3, 4]] },
  "hfft and ihfft": { op: (x) => fft.hfft(fft.ihfft(x).square()), shapes: [[2, 5]] },
  ...Object.fromEntries(
    ([1, 2, 3, 4] as const).map((type): [string, Row] => [
      `dct of type ${type}`,
      { op: (x) => fft.dct(x, { type, axis: 0, norm: "ortho" }), shapes: [[5, 2]], large: [[[70, 9]]] },
    ]),
  ),
  fft2: { op: (x) => fft.fftshift(fft.fft2(x, { s: [4, 2] })), shapes: [[3, 3]] },
});
