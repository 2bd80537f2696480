// Attention and its gradient. The statistics of a query are its largest score, and its total of e to the scores less that.
import { roundUp, sizeOf } from "../../core/shape.js";
import { relayout, type View } from "../../core/view.js";
import { type Call, distribute } from "../../dispatch/primitive.js";
import type { Attending } from "../../kernels/attention/attention.js";
import type { BackwardParams } from "../../primitives/catalog.js";
import type { Recorder } from "../recorder.js";
import { inTeams, larger, mostMembers, plus, powerOfTwoFor } from "../wgsl/team.js";
import { BLOCK, groupsFor, lengthOf, type Place, runSweep, widthOf } from "./attention-sweep.js";
import { forEachRow } from "./rows.js";

/** The widest head whose sums fit a thread's registers. */
export const MOST_HEAD_WIDTH = 256;
/** With fewer workgroups than this, and at least so many keys, the keys are shared out among more. */
const [BUSY_GROUPS, LEAST_PARTED_KEYS] = [512, 4 * BLOCK];

/** The least float32, which no score is below. An infinity would not be safe: WGSL may assume that there are none. */
const LEAST = "-0x1.fffffep127f";

const asOnlyPart = (view: View): View => relayout(view, [1, ...view.shape], [0, ...view.steps]);

/** 1 over a total, or 0 for a query that sees no key. */
const shareOf = (total: string): string => `select(1 / ${total}, 0, f32_equal(${total}, 0))`;

/** Joins the results of the parts, each by its share of the total. */
function joinParts(gpu: Recorder, [results, statistics]: readonly View[], [y, joined]: readonly View[]): void {
  const [parts] = results.shape;
  const members = powerOfTwoFor(parts / 2, mostMembers(true));
  inTeams(gpu, { units: sizeOf(y.shape), members, isSpread: true }, (shader, fold) => {
    const [indices, unravelling] = shader.unravel("unit", y.shape, "i");
    const [ownLargest, ownTotal] = ["0", "1"].map((i) => shader.at(statistics, ["part", ...indices.with(-1, i)]));
    const eachPart = `for (var part = member; part < ${shader.int(parts)}; part += ${members})`;
    return `${unravelling}
      var largest = ${LEAST};
      ${eachPart} { largest = max(largest, ${ownLargest}); }
      largest = ${fold("largest", larger)};
      var sums = vec2f();
      ${eachPart} {
        sums += decay(vec4(${ownLargest} - largest)).x * ${ownTotal} * vec2(${shader.at(results, ["part", ...indices])}, 1);
      }
      sums = ${fold("sums", plus, "vec2f")};
      if (!isLive || member > 0) { return; }
      ${shader.set(y, indices, `sums.x * ${shareOf("sums.y")}`)}
      if (${indices.at(-1)} > 0) { return; }
      ${["largest", "sums.y"].map((value, i) => shader.set(joined, indices.with(-1, `${i}`), value)).join(" ")}`;
  });
}

/** The forward kernel. Sums fade whenever a larger score turns up. */
export function attention(gpu: Recorder, { inputs: [q, k, v, mask], outputs, params }: Call<Attending>): void {
  const keys = lengthOf(k);
  const wanted = keys < LEAST_PARTED_KEYS ? 1 : Math.ceil(BUSY_GROUPS / groupsFor(q));
  const span = roundUp(Math.ceil(keys / wanted), BLOCK);
  const parts = Math.ceil(keys / span);
  const targets = outputs.map((own) => (parts > 1 ? gpu.temporary("float32", [parts, ...own.shape]) : asOnlyPart(own)));
  const [y, statistics] = targets;
  runSweep(gpu, params, mask, {
    owner: "query",
    dots: { score: [q, k] },
    sums: [{ of: v, into: y, weight: "weight" }],
    span,
    before: () => `var largest = vec4(${LEAST}); var total = vec4f();`,
    weigh: (place) => `var peak = largest;
      ${place.each((j) => `peak = max(peak, select(peak, score${j}, isSeen${j}));`)}
      peak = ${place.fold("peak", larger)};
      fade = decay(largest - peak);
      largest = peak;
      total *= fade;
      ${place.each((j) => `let weight${j} = select(vec4f(), decay(score${j} - largest), isSeen${j}); total += weight${j};`)}`,
    after: (place) => `total = ${place.fold("total")};
      fade = select(1 / total, vec4f(), bitcast<vec4i>(total) == vec4(0));
      ${place.setOwn(statistics, 0, "largest")}
      ${place.setOwn(statistics, 1, "total")}`,
  });
  if (parts > 1) joinParts(gpu, targets, outputs);
}

/** Three numbers for each query: its largest score, 1 over its total, and dy · y. Together they take one binding. */
function savedFor(gpu: Recorder, dy: View, y: View, statistics: View): View {
  const saved = gpu.temporary("float32", statistics.shape.with(-1, 3));
  forEachRow(gpu, y.shape.slice(0, -1), [widthOf(y)], (row) => {
    const { shader, indices } = row;
    const [largest, total] = ["0", "1"].map((i) => shader.at(statistics, [...indices, i]));
    const stores = [largest, shareOf(total), "level"].map((value, i) => shader.set(saved, [...indices, `${i}`], value));
    return `${row.sums({ level: `${row.load(dy)} * ${row.load(y)}` })} ${row.once(stores.join(" "))}`;
  });
  return saved;
}

/** The backward kernels: a pass for the queries, and one for the keys and values. */
export function attentionGradient(
  gpu: Recorder,
  { inputs: [dy, ...kept], outputs, params: { params, wanted } }: Call<BackwardParams<Attending>>,
): void {
  const [q, k, v, mask] = kept.slice(0, -2);
  const [y, statistics] = kept.slice(-2);
  const [dq, dk, dv] = distribute(wanted, outputs).map((own) => own && asOnlyPart(own));
  const saved = savedFor(gpu, dy, y, statistics);
  const weigh = (place: Place): string =>
    place.each((j) => {
      const [largest, share, level] = [0, 1, 2].map((column) => place.ofQueries(saved, column, j));
      return `let weight${j} = select(vec4f(), decay(score${j} - ${largest}) * ${share}, isSeen${j});
        let slope${j} = select(vec4f(), weight${j} * (along${j} - ${level}) * scale, isSeen${j});`;
    });
  if (dq) {
    const sums = [{ of: k, into: dq, weight: "slope" }];
    runSweep(gpu, params, mask, { owner: "query", dots: { score: [q, k], along: [dy, v] }, sums, weigh });
  }
  if (dk || dv) {
    const sums = [
      ...(dk ? [{ of: q, into: dk, weight: "slope" }] : []),
      ...(dv ? [{ of: dy, into: dv, weight: "weight" }] : []),
    ];
    runSweep(gpu, params, mask, { owner: "key", dots: { score: [k, q], along: [v, dy] }, sums, weigh });
  }
}
