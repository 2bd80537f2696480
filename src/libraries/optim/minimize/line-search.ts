// A search for a step that meets the strong Wolfe conditions, by cubic interpolation within a shrinking bracket.

/** The function at one step along a line. */
export interface Trial {
  readonly step: number;
  readonly value: number;
  readonly slope: number;
}

const [SUFFICIENT_DECREASE, FLATTER_SLOPE] = [1e-3, 0.9];
const MOST_TRIALS = 30;

const isUsable = ({ value, slope }: Trial): boolean => Number.isFinite(value) && Number.isFinite(slope);

/** Where the cubic through two trials is lowest, or NaN if it has no minimum. */
function cubicMinimum(a: Trial, b: Trial): number {
  const bend = a.slope + b.slope - (3 * (a.value - b.value)) / (a.step - b.step);
  const root = Math.sign(b.step - a.step) * Math.sqrt(bend ** 2 - a.slope * b.slope);
  return b.step - ((b.step - a.step) * (b.slope + root - bend)) / (b.slope - a.slope + 2 * root);
}

/** The next step between the best trial and one on the far side of a minimum. */
function between(best: Trial, far: Trial): number {
  const width = far.step - best.step;
  if (!isUsable(far)) return best.step + width / 4;
  let share = (cubicMinimum(best, far) - best.step) / width;
  if (far.value > best.value) {
    // After a rise the cubic tends to stay too far out, so the parabola has a say, as with Moré and Thuente.
    const parabola = (-best.slope * width) / (2 * (far.value - best.value - best.slope * width));
    if (!(share < parabola)) share = Number.isNaN(share) ? parabola : (share + parabola) / 2;
  }
  return best.step + width * (Number.isNaN(share) ? 0.5 : Math.min(Math.max(share, 1e-3), 0.9));
}

/** The best trial that lowered the function enough, or `null` if none did. `start` is at step 0, and slopes down. */
export function searchLine<T extends Trial>(
  evaluate: (step: number) => T,
  start: Trial,
  first: number,
  longest: number,
): T | null {
  let best: Trial = start;
  let found: T | null = null;
  let far: Trial | null = null;
  for (let [step, trials] = [Math.min(first, longest), 0]; trials < MOST_TRIALS; trials++) {
    const [trial, previous] = [evaluate(step), best];
    if (
      !isUsable(trial) ||
      trial.value > start.value + SUFFICIENT_DECREASE * step * start.slope ||
      trial.value >= best.value
    ) {
      far = trial;
    } else {
      if (Math.abs(trial.slope) <= -FLATTER_SLOPE * start.slope) return trial;
      if (trial.slope * (trial.step - best.step) > 0) far = best;
      [best, found] = [trial, trial];
    }
    if (far ? Math.abs(far.step - best.step) <= 0.1 * best.step : step >= longest) break;
    const reach = step - previous.step;
    const guess = cubicMinimum(previous, trial);
    step = far
      ? between(best, far)
      : Math.min(longest, step + 4 * reach, guess > step ? Math.max(guess, step + 1.1 * reach) : Infinity);
  }
  return found;
}
