// The primitives that carry a result along an axis. The derivative of each is a linear recurrence, which is one of them.
import { isInexact } from "../core/dtype.js";
import { apply } from "../dispatch/apply.js";
import type { Primitive } from "../dispatch/primitive.js";
import type { Tensor } from "../dispatch/tensor.js";
import type { Expr } from "../formulas/expr.js";
import { type Scan, type ScanKind, scanKernel } from "../kernels/scan.js";
import { conjugated, plus, total } from "./arithmetic.js";
import type { Kernels } from "./catalog.js";
import { broadcastConstant } from "./constants.js";
import { alongAxis } from "./families.js";
import { cast, copy, mapper } from "./map.js";
import { join } from "./partition.js";
import { sumDtypeOf } from "./reduce.js";
import { narrow } from "./slices.js";

const cumsumPrimitive: Primitive<Kernels["cumsum"]> = /* @__PURE__ */ alongAxis("cumsum", {
  infer: ([x]) => [{ shape: x.shape, dtype: sumDtypeOf(x) }],
  kernel: (inputs, [y], { axis, backward }) => scanKernel({ kind: "sum", axis, backward }, inputs, y),
  gradient: ([dy], { params }) => [runningSum(dy as Tensor, params.axis, !params.backward)],
  tangent: ([dx], { params }) => [runningSum(dx as Tensor, params.axis, params.backward)],
});

/** Running sums, from the start of an axis or from its end. */
export const runningSum = (x: Tensor, axis: number, backward = false): Tensor =>
  apply(cumsumPrimitive, [x.device === "cpu" ? x : cast(x, sumDtypeOf(x))], { axis, backward })[0];

const times = /* @__PURE__ */ mapper("mul", (a: Expr, b: Expr) => a.mul(b));
const larger = /* @__PURE__ */ mapper("maximum", (a: Expr, b: Expr) => a.call("maximum", b));
const smaller = /* @__PURE__ */ mapper("minimum", (a: Expr, b: Expr) => a.call("minimum", b));
const logSum = /* @__PURE__ */ mapper("logaddexp", (a: Expr, b: Expr) => a.call("logaddexp", b));
const reaching = (x: Expr, extreme: Expr): Expr => x.equal(extreme).or(x.isNaN());
const reaches = /* @__PURE__ */ mapper("reaches", (x: Expr, y: Expr) => reaching(x, y).cast(x.dtype));
const misses = /* @__PURE__ */ mapper("misses", (x: Expr, y: Expr) => reaching(x, y).not().cast(x.dtype));
const share = /* @__PURE__ */ mapper("share", (part: Expr, whole: Expr) =>
  part.equal(-Infinity).select(0, part.sub(whole).exp()),
);

/** For each entry the one before it, in the direction of a scan. The first has `start`. */
function previous(x: Tensor, start: number, axis: number, backward: boolean): Tensor {
  const length = x.shape[axis];
  if (length === 0) return x;
  const first = broadcastConstant({ shape: x.shape.with(axis, 1), dtype: x.dtype }, start, x.device);
  const rest = narrow(x, axis, Number(backward), length - 1);
  return join(backward ? [rest, first] : [first, rest], axis);
}

/** The derivatives of each result: by the result before it, and by each input in its place (`null` is 1). */
function slopesOf({ kind, axis, backward }: Scan, x: Tensor, y: Tensor): [carried: Tensor, own: (Tensor | null)[]] {
  if (kind === "prod") return [x, [previous(y, 1, axis, backward)]];
  if (kind === "recurrence") return [x, [previous(y, 0, axis, backward), null]];
  if (kind === "logsumexp") return [share([previous(y, -Infinity, axis, backward), y]), [share([x, y])]];
  return [misses([x, y]), [reaches([x, y])]];
}

/** The operands of two neighbouring stretches of a scan, as those of one. */
function combined(kind: ScanKind, [a, b]: readonly Tensor[], [c, d]: readonly Tensor[]): Tensor[] {
  if (kind === "recurrence") return [times([a, c]), plus(times([b, c]), d)];
  return [(kind === "prod" ? times : kind === "max" ? larger : kind === "min" ? smaller : logSum)([a, c])];
}

/** After each round, an entry stands for twice as many. */
function byDoubling(inputs: readonly Tensor[], { kind, axis, backward }: Scan): Tensor {
  const length = inputs[0].shape[axis];
  const directed = (x: Tensor): Tensor => (backward ? narrow(x, axis, length - 1, length, -1) : x);
  let state = inputs.map((x) => directed(kind === "prod" ? cast(x, sumDtypeOf(x)) : x));
  for (let reach = 1; reach < length; reach *= 2) {
    const [earlier, later] = [0, reach].map((start) => state.map((x) => narrow(x, axis, start, length - reach)));
    const longer = combined(kind, earlier, later);
    state = state.map((x, i) => join([narrow(x, axis, 0, reach), longer[i]], axis));
  }
  return copy(directed(state[state.length - 1]));
}

const scanPrimitive: Primitive<Scan> = /* @__PURE__ */ alongAxis("scan", {
  describe: ({ kind }) => (kind === "logsumexp" ? "logcumsumexp" : kind === "recurrence" ? kind : `cum${kind}`),
  infer: ([x], { kind }) => [{ shape: x.shape, dtype: kind === "prod" && !isInexact(x.dtype) ? "int64" : x.dtype }],
  kernel: (inputs, [y], params) => scanKernel(params, inputs, y),
  composite: (inputs, params) => [byDoubling(inputs, params)],
  keep: ({ inputs, outputs }) => [inputs[0], outputs[0]],
  gradient([dy], { params, kept: [x, y], inputs }) {
    const { axis, backward } = params;
    const [carried, own] = slopesOf(params, x, y);
    const factors = previous(conjugated(carried), 0, axis, !backward);
    const passed = scanned([factors, dy as Tensor], { kind: "recurrence", axis, backward: !backward });
    return own.map((slope, i) => inputs[i] && (slope ? times([passed, conjugated(slope)]) : passed));
  },
  tangent(tangents, { params, inputs: [x], outputs: [y] }) {
    const [carried, own] = slopesOf(params, x, y);
    const terms = tangents.map((tangent, i) => (tangent && own[i] ? times([tangent, own[i]]) : tangent));
    return [scanned([carried, total(terms) as Tensor], { ...params, kind: "recurrence" })];
  },
});

/** Any scan but a sum, of inputs that share their shape and dtype. */
export const scanned = (inputs: readonly Tensor[], scan: Scan): Tensor => apply(scanPrimitive, inputs, scan)[0];
