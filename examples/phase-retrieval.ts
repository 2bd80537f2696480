// Recovers the wavefront in a telescope's pupil from one defocused, noisy image of a star, on a detector with dead
// pixels. Run it with `npm run example:phase`.
import * as pb from "pullback";
import * as fft from "pullback/fft";
import * as optim from "pullback/optim";
import { heatMap, saveFigure } from "./support/chart.js";

pb.setDefaultDtype("float64");
pb.manualSeed(3);
const [PUPIL, PADDED, DETECTOR, PHOTONS] = [48, 128, 56, 2e6];

const [x, y] = pb.meshgrid([pb.linspace(-1, 1, PUPIL), pb.linspace(-1, 1, PUPIL)]);
const [radius, angle] = [x.hypot(y), y.arctan2(x)];
const isOutside = radius.greater(1);
// Zernike's polynomials: defocus and spherical aberration, then tilt, astigmatism, coma and trefoil in two directions.
const defocus = pb.expr`2 * ${radius} ** 2 - 1`;
const radial: [profile: pb.Tensor, turns: number][] = [
  [radius, 1],
  [radius.square(), 2],
  [pb.expr`3 * ${radius} ** 3 - 2 * ${radius}`, 1],
  [radius.pow(3), 3],
];
const modes = pb.stack([
  defocus,
  pb.expr`6 * ${radius} ** 4 - 6 * ${radius} ** 2 + 1`,
  ...radial.flatMap(([profile, turns]) => [pb.cos, pb.sin].map((wave) => profile.mul(wave(angle.mul(turns))))),
]);
const wavefrontOf = (coefficients: pb.Tensor) => coefficients.tensordot(modes, 1);

/** The photons in each pixel. The known defocus tells a wavefront from its mirror image. */
function imageOf(coefficients: pb.Tensor): pb.Tensor {
  const phase = wavefrontOf(coefficients).add(defocus.mul(4));
  const field = pb.complex(0, phase).exp().maskedFill(isOutside, 0);
  const intensity = fft
    .fftshift(fft.fft2(field, { s: [PADDED, PADDED] }))
    .abs()
    .square();
  const middle = `${(PADDED - DETECTOR) / 2}:${(PADDED + DETECTOR) / 2}`;
  return intensity.div(intensity.sum()).mul(PHOTONS).get(middle, middle);
}

const truth = pb.randn([modes.shape[0]]).mul(0.5);
const clean = imageOf(truth);
const isDead = pb.rand(clean.shape).less(0.05);
const noisy = clean.add(pb.randn(clean.shape).mul(clean.sqrt())).clip(0, null);
const measured = noisy.maskedFill(isDead, Number.NaN).withMask(isDead);

// The square root of a count of photons has about the same noise at any brightness.
const misfit = pb.compile((guess) => imageOf(guess).add(1).sqrt().sub(measured.add(1).sqrt()).square().mean());
const coefficients = pb.zerosLike(truth, { requiresGrad: true });
const result = optim.minimize(() => misfit(coefficients), [coefficients], {
  onIteration: ({ iteration, loss }) =>
    iteration % 5 || console.log(`iteration ${iteration}: misfit ${loss.toFixed(4)}`),
});

const [actual, found] = [truth, coefficients.detach()].map((values) => wavefrontOf(values).withMask(isOutside));
const panels = [
  heatMap(measured.sqrt().toArray(), { title: "Detector (√photons), with dead pixels" }),
  ...Object.entries({ "True wavefront": actual, Recovered: found, Difference: found.sub(actual) }).map(
    ([title, phase]) => heatMap(phase.toArray(), { title: `${title} (radians)`, diverging: true }),
  ),
];
console.log(`${result.message}, after ${result.evaluations} evaluations`);
console.log(
  `The wavefront has ${actual.std().item().toFixed(3)} rad RMS, and is recovered to ${found.sub(actual).std().item().toFixed(4)}.`,
);
console.log(`The picture is in ${saveFigure("out/phase-retrieval.svg", panels, { columns: 2 })}.`);
