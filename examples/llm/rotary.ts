// Rotary position embeddings: each pair of a head's features is turned by an angle that grows with the position.
import * as pb from "pullback";

/** How config.json describes them. Later models stretch the slow turns, to reach further. */
export interface RotaryConfig {
  rope_theta?: number;
  rope_type?: string;
  /** The older name of `rope_type`. */
  type?: string;
  factor?: number;
  low_freq_factor?: number;
  high_freq_factor?: number;
  original_max_position_embeddings?: number;
}

/** The angle by which each pair turns from one position to the next. */
export function rotaryFrequencies(headWidth: number, config: RotaryConfig): pb.Tensor {
  const { rope_theta: base = 10_000, type = "default", rope_type: kind = type, factor = 1 } = config;
  const plain = pb.pow(base, pb.arange(0, headWidth, 2).div(-headWidth));
  if (kind === "default" || kind === "linear") return plain.div(factor);
  if (kind !== "llama3") throw new Error(`The example does not know the rope_type "${kind}".`);
  // Pairs that turned often within the original context stay as they are, and those that hardly turned are slowed.
  const {
    low_freq_factor: few = 1,
    high_freq_factor: many = 4,
    original_max_position_embeddings: reach = 8192,
  } = config;
  const kept = pb.expr`(${plain} * ${reach / (2 * Math.PI)} - ${few}) / ${many - few}`.clip(0, 1);
  return pb.expr`${plain} * (${kept} + (1 - ${kept}) / ${factor})`;
}

/** Turns queries or keys [batch, heads, time, headWidth]. */
export type Rotate = (x: pb.Tensor) => pb.Tensor;

/** The rotation for some positions [time]. Feature i is paired with the one half a head further on. */
export function rotationAt(positions: pb.Tensor, frequencies: pb.Tensor): Rotate {
  const angles = positions.unsqueeze(1).mul(frequencies);
  const [cos, sin] = [angles.cos(), angles.sin()];
  return (x) => {
    const [a, b] = x.split(2, -1);
    return pb.concatenate([a.mul(cos).sub(b.mul(sin)), b.mul(cos).add(a.mul(sin))], -1).astype(x.dtype);
  };
}
