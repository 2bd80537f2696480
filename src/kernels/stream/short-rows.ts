// Short rows leave vectors mostly empty, so those that lie end to end are taken many at a time.
import { broadcastSteps, coalesce, narrowView, relayout, type View } from "../../core/view.js";

const LEAST_ROW = 32;
const JOINED_ROWS = 128;

/**
 * The operands of a map as long rows, and then the rows left over. `null` unless each has many short rows end to end,
 * or one row for all, as a bias has. `copyOf` lays copies of that row end to end too.
 */
export function joinShortRows(views: readonly View[], copyOf: (view: View) => View): View[][] | null {
  const { shape } = views[views.length - 1];
  const walk = coalesce(
    shape,
    views.map((view) => broadcastSteps(view, shape)),
  );
  const [rows, length] = walk.shape;
  if (walk.shape.length !== 2 || length >= LEAST_ROW || rows < 8 * JOINED_ROWS) return null;
  if (!walk.steps.every(([down, across]) => down === 0 || down === length * across)) return null;
  const matrices = views.map((view, i) => relayout(view, walk.shape, walk.steps[i]));
  const [whole, rest] = [Math.floor(rows / JOINED_ROWS), rows % JOINED_ROWS];
  const joined = matrices.map((matrix) => {
    const [down, across] = matrix.steps;
    const source = down === length * across ? matrix : copyOf(narrowView(matrix, 0, 0, JOINED_ROWS));
    return relayout(source, [whole, JOINED_ROWS * length], [JOINED_ROWS * down, source.steps[1]]);
  });
  return rest > 0 ? [joined, matrices.map((matrix) => narrowView(matrix, 0, rows - rest, rest))] : [joined];
}
