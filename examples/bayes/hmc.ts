// Hamiltonian Monte Carlo. A chain is a scan over transitions, each of which is a scan over leapfrog steps, and vmap
// runs the chains side by side.
import * as pb from "pullback";

/** The logarithm of a density of one vector, up to a constant. */
export type LogDensity = (position: pb.Tensor) => pb.Tensor;

const LEAPFROG_STEPS = 16;
/** The share of proposals that the step size is tuned to have accepted. */
const TARGET_ACCEPTANCE = 0.8;
const WARMUP_ROUNDS = 3;

/** Follows a trajectory with a random momentum, and moves to its end or stays. `steps` has a size for each coordinate. */
function transition(logDensity: LogDensity, start: pb.Tensor, steps: pb.Tensor): [next: pb.Tensor, chance: pb.Tensor] {
  const force = pb.grad(logDensity);
  const energy = (position: pb.Tensor, momentum: pb.Tensor) => momentum.square().sum().div(2).sub(logDensity(position));
  const kick = pb.randn(start.shape);
  const [end] = pb.scan(
    ({ position, momentum }) => {
      const halfway = position.add(momentum.mul(steps).div(2));
      const pushed = momentum.add(force(halfway).mul(steps));
      return [{ position: halfway.add(pushed.mul(steps).div(2)), momentum: pushed }, null];
    },
    { position: start, momentum: kick },
    null,
    { length: LEAPFROG_STEPS },
  );
  // A trajectory that diverged has an energy of NaN, and no chance.
  const chance = energy(start, kick).sub(energy(end.position, end.momentum)).exp().minimum(1).nanToNum();
  return [pb.where(pb.rand([]).less(chance), end.position, start), chance];
}

/** One chain. With a `tuning` above 0, its step size drifts toward the target acceptance. */
function chain(logDensity: LogDensity, length: number, tuning: number) {
  return (start: pb.Tensor, firstLogStep: pb.Tensor, scales: pb.Tensor) => {
    const [last, { draws, chances }] = pb.scan(
      ({ position, logStep }) => {
        // Jitter keeps the trajectories from all ending where they began.
        const steps = scales.mul(logStep.exp()).mul(pb.rand([]).add(0.5));
        const [next, chance] = transition(logDensity, position, steps);
        const tuned = logStep.add(chance.sub(TARGET_ACCEPTANCE).mul(tuning));
        return [
          { position: next, logStep: tuned },
          { draws: next, chances: chance },
        ];
      },
      { position: start, logStep: firstLogStep },
      null,
      { length },
    );
    return { ...last, draws, chances };
  };
}

/**
 * Runs a chain from each row of `starts`, and gives [chains, length, coordinates] draws. Before them, rounds of warm-up
 * tune the step size, and scale each coordinate by its spread in the round before.
 */
export function sample(
  logDensity: LogDensity,
  starts: pb.Tensor,
  length: number,
): { draws: pb.Tensor; acceptance: number } {
  const together = (count: number, tuning: number) =>
    pb.compile(pb.vmap(chain(logDensity, count, tuning), { inAxes: [0, 0, null], randomness: "different" }));
  const warmUp = together(200, 0.15);
  let state = { position: starts, logStep: pb.full([starts.shape[0]], -3) };
  let scales = pb.ones([starts.shape[1]]);
  for (let round = 1; round <= WARMUP_ROUNDS; round++) {
    const warmed = warmUp(state.position, state.logStep, scales);
    state = warmed;
    if (round < WARMUP_ROUNDS) scales = warmed.draws.get(":", "100:").std(1).mean(0);
  }
  const { draws, chances } = together(length, 0)(state.position, state.logStep, scales);
  return { draws, acceptance: chances.mean().item() };
}

/** Gelman and Rubin's R̂ for each coordinate, over the halves of the chains. It nears 1 as they come to agree. */
export function splitRHat(draws: pb.Tensor): pb.Tensor {
  const length = Math.floor(draws.shape[1] / 2);
  const halves = pb.concatenate([draws.get(":", `:${length}`), draws.get(":", `${-length}:`)]);
  const within = halves.var(1, { ddof: 1 }).mean(0);
  const between = halves.mean(1).var(0, { ddof: 1 });
  return within
    .mul(1 - 1 / length)
    .add(between)
    .div(within)
    .sqrt();
}
