/** The last of the first `count` points that is no greater than x, or the first. */
function bisect(points: Float64Array, count: number, x: number): number {
  let low = 0;
  for (let left = count; left > 1; ) {
    const jump = left >> 1;
    low += jump & -Number(points[low + jump] <= x);
    left -= jump;
  }
  return low;
}

/**
 * Joins at least two points by straight lines, and writes the heights at `xs`. It looks first in the segment of the
 * x before, which spares most searches on a grid. It returns false, having written some, if the points do not ascend or
 * a slope that it needs is not finite.
 */
export function interpolatePlainly(
  xs: Float64Array,
  points: Float64Array,
  heights: Float64Array,
  result: Float64Array,
): boolean {
  const last = points.length - 1;
  for (let i = 0; i < last; i++) if (!(points[i] <= points[i + 1])) return false;
  for (let i = 0, segment = 0; i < xs.length; i++) {
    const x = xs[i];
    if (x < points[0]) result[i] = heights[0];
    else if (x >= points[last]) result[i] = heights[last];
    else {
      if (x < points[segment] || x >= points[segment + 1]) segment = bisect(points, last, x);
      const width = points[segment + 1] - points[segment];
      const slope = (heights[segment + 1] - heights[segment]) / width;
      if (!Number.isFinite(slope + width)) return false;
      result[i] = heights[segment] + slope * (x - points[segment]);
    }
  }
  return true;
}
