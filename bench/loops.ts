// The gradient of a pendulum's path through Runge-Kutta steps: as a plain loop, with scan, and unrolled under compile.
// Usage: npx tsx bench/loops.ts
import * as pb from "pullback";

const STEP = 0.01;

function rungeKutta(state: pb.Tensor, damping: pb.Tensor): pb.Tensor {
  const slope = (y: pb.Tensor): pb.Tensor => pb.stack([y.get(1), y.get(0).sin().neg().sub(y.get(1).mul(damping))]);
  const k1 = slope(state);
  const k2 = slope(state.add(k1.mul(STEP / 2)));
  const k3 = slope(state.add(k2.mul(STEP / 2)));
  const k4 = slope(state.add(k3.mul(STEP)));
  return state.add(
    k1
      .add(k2.mul(2))
      .add(k3.mul(2))
      .add(k4)
      .mul(STEP / 6),
  );
}

type Loss = (damping: pb.Tensor) => pb.Tensor;

const start = pb.tensor([1, 0]);

const looped =
  (steps: number): Loss =>
  (damping) => {
    let state = start;
    for (let i = 0; i < steps; i++) state = rungeKutta(state, damping);
    return state.square().sum();
  };

const scanned =
  (length: number): Loss =>
  (damping) =>
    pb
      .scan((state) => [rungeKutta(state, damping), null], start, null, { length })[0]
      .square()
      .sum();

/** Prints the time of the first call, and the median of the next five. */
function report(label: string, gradient: Loss): void {
  const damping = pb.tensor(0.1);
  const calls = Array.from({ length: 6 }, () => {
    const before = performance.now();
    return { value: gradient(damping).item(), time: performance.now() - before };
  });
  const later = calls.slice(1).map(({ time }) => time);
  const median = later.sort((a, b) => a - b)[2];
  console.log(
    `| ${label} | ${calls[0].time.toFixed(0)} | ${median.toPrecision(3)} | ${calls[0].value.toPrecision(5)} |`,
  );
}

console.log("| program | first call, ms | later calls, ms | gradient |\n|---|---|---|---|");
report("2,000 steps, scan, compiled", pb.compile(pb.grad(scanned(2000))));
report("2,000 steps, scan, eager", pb.grad(scanned(2000)));
report("2,000 steps, plain loop", pb.grad(looped(2000)));
for (const steps of [100, 400]) report(`${steps} steps, unrolled, compiled`, pb.compile(pb.grad(looped(steps))));
