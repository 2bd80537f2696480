import { range } from "../../../core/shape.js";
import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import * as fft from "../../fft/index.js";
import { type NodeCall, type Operator, type Operators, reading, roundingOnce } from "../operator.js";

/**
 * ONNX keeps the real part, and any imaginary one, along a last axis. A real signal goes through doubles, so that its
 * mean leaves no rounding in the other bins.
 */
const fromParts = (x: Tensor): Tensor =>
  x.shape.at(-1) === 2 ? pb.complex(x.get("...", 0), x.get("...", 1)) : x.squeeze(-1).astype("float64");
const toParts = (z: Tensor): Tensor => pb.stack([z.real(), z.imag()], -1);

function transform(node: NodeCall, x: Tensor): Tensor {
  const given = node.opset < 20 ? node.number("axis", 1) : node.scalar(2, -2);
  const options = { axis: given < 0 ? given + x.ndim : given, n: node.numbers(1)?.[0] };
  const [isInverse, isOneSided] = [node.flag("inverse"), node.flag("onesided")];
  if (isInverse && isOneSided) return fft.irfft(fromParts(x), options).unsqueeze(-1);
  return toParts((isInverse ? fft.ifft : isOneSided ? fft.rfft : fft.fft)(fromParts(x), options));
}

function shortTimeTransform(node: NodeCall, x: Tensor, _: Tensor, window?: Tensor): Tensor {
  const signal = x.ndim === 2 ? x : fromParts(x);
  const size = node.scalar(3, window?.size);
  const frames = pb.slidingWindowView(signal, size, 1).get(":", `::${node.scalar(1)}`);
  return toParts((node.flag("onesided", true) ? fft.rfft : fft.fft)(window ? frames.mul(window) : frames));
}

/** A window that is a sum of cosines with alternating signs. */
const cosineWindow = (coefficients: (node: NodeCall) => number[]): Operator =>
  reading([0], (node) => {
    const size = node.scalar(0);
    const { device } = node.around;
    const turns = pb
      .arange(0, size, 1, { dtype: device === "cpu" ? "float64" : "float32", device })
      .div(node.flag("periodic", true) ? size : size - 1);
    const terms = coefficients(node).map((coefficient, i) =>
      turns
        .mul(2 * Math.PI * i)
        .cos()
        .mul((-1) ** i * coefficient),
    );
    return terms.reduce((a, b) => a.add(b)).astype(node.dtype("output_datatype", "float32"));
  });

function melWeights(node: NodeCall): Tensor {
  const [bands, length, rate, ...edges] = range(5).map((i) => node.scalar(i));
  const [low, high] = edges.map((hertz) => 2595 * Math.log10(1 + hertz / 700));
  const shape = [Math.floor(length / 2) + 1, bands];
  const mels = pb
    .arange(0, bands + 2, 1, { dtype: "float64" })
    .mul((high - low) / (bands + 2))
    .add(low);
  const bins = pb
    .pow(10, mels.div(2595))
    .sub(1)
    .mul((700 * (length + 1)) / rate)
    .floor();
  const [left, center, right] = [":-2", "1:-1", "2:"].map((part) => bins.get(part));
  const rows = pb.arange(shape[0]).unsqueeze(1);
  const slopes = pb.minimum(rows.sub(left).div(center.sub(left)), right.sub(rows).div(right.sub(center)));
  const weights = pb.where(rows.equal(center), 1, slopes.clip(0, null));
  return pb.nanToNum(weights).astype(node.dtype("output_datatype", "float32"));
}

/** Fourier transforms, and the windows and filters of audio. */
export const SIGNALS: Operators = {
  DFT: reading([1, 2], roundingOnce(transform)),
  STFT: reading([1, 3], roundingOnce(shortTimeTransform)),
  HannWindow: cosineWindow(() => [0.5, 0.5]),
  HammingWindow: cosineWindow((node) =>
    node.opset < 29 ? [25 / 46, 21 / 46] : [node.number("alpha", 0.54), node.number("beta", 0.46)],
  ),
  BlackmanWindow: cosineWindow(() => [0.42, 0.5, 0.08]),
  MelWeightMatrix: reading([0, 1, 2, 3, 4], melWeights),
};
