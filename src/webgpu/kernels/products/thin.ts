// A product of a few rows, such as a language model makes for each token. Its time goes into reading the right factor,
// so a team reads each column once, and keeps a sum for each row.
import { range } from "../../../core/shape.js";
import type { Recorder } from "../../recorder.js";
import { inTeams, mostMembers, plus, powerOfTwoFor } from "../../wgsl/team.js";
import { BUSY_THREADS } from "../reduce.js";
import { fetcherOf, finisherOf, type Jobs, startJob } from "./product.js";

/** The most rows that a thin product has. */
export const MOST_THIN_ROWS = 4;
/** A member takes at least this many vectors of a column. */
const LEAST_VECTORS = 2;

/** Multiplies a column at a time. */
export function multiplyThinly(gpu: Recorder, jobs: Jobs): void {
  const { type, items, parts, rows, columns, span } = jobs;
  const units = items * parts * columns;
  const isSpread = !jobs.right.isAlongDepth;
  // Along the depth, neighbours should read neighbours even where there are columns enough.
  const wanted = Math.min(Math.max(BUSY_THREADS / units, isSpread ? 1 : 16), span / 4 / LEAST_VECTORS);
  const members = powerOfTwoFor(wanted, mostMembers(isSpread));
  inTeams(gpu, { units, members, isSpread }, (shader, fold) => {
    const [[job, column], unravelling] = shader.unravel("unit", [items * parts, columns], "i");
    const [left, right] = (["left", "right"] as const).map((side) => fetcherOf(shader, jobs, side, true));
    const sumsType = rows > 1 ? `vec${rows}<${type}>` : type;
    return `${unravelling} ${startJob(shader, jobs, job)}
      var sums = ${sumsType}();
      for (var p = begin + 4 * member; p < end; p += ${4 * members}) {
        let entries = ${right}(item, ${column}, p);
        sums += ${sumsType}(${range(rows).map((row) => `dot(${left}(item, ${row}, p), entries)`)});
      }
      sums = ${fold("sums", plus, sumsType)};
      for (var row = member; isLive && row < ${rows}; row += ${members}) {
        ${finisherOf(shader, jobs, false)}(item, part, row, ${column}, ${rows > 1 ? "sums[row]" : "sums"});
      }`;
  });
}
