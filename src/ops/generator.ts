// Streams of random numbers. A stream is a seed and a count of the draws so far, which together give each draw's key.

import { context } from "../context.js";
import { strict } from "../core/calls.js";
import { checkInteger, checkOptions } from "../core/checks.js";
import { misuse, quote } from "../core/errors.js";
import { sameShape } from "../core/shape.js";
import { fromArray } from "../dispatch/devices.js";
import { Tensor } from "../dispatch/tensor.js";
import { eachRun } from "../primitives/effects.js";
import { defaultStream, type Stream, unseededStream } from "../primitives/random.js";
import { dataOf } from "./values.js";

function restart(op: string, stream: Stream, seed: number | bigint): void {
  const bits = typeof seed === "bigint" ? seed : BigInt(checkInteger(op, "the seed", seed));
  eachRun(() => stream.set([Number(BigInt.asIntN(32, bits)), Number(BigInt.asIntN(32, bits >> 32n)), 0, 0]));
}

function stateOf(op: string, stream: Stream): Tensor {
  if (context.tracer) throw misuse(op)`the state is not known while tracing. Call it outside the compiled function.`;
  return fromArray(stream.slice(), "int32", [stream.length]);
}

function restore(op: string, stream: Stream, state: Tensor): void {
  if (!(state instanceof Tensor) || state.dtype !== "int32" || !sameShape(state.shape, [stream.length])) {
    throw misuse(op)`expected the int32[4] that ${op.replace("set", "get")}() gave, got ${state}`;
  }
  const words = dataOf(op, state).slice() as Int32Array;
  eachRun(() => stream.set(words));
}

/** Restarts the random numbers. A seed gives the same ones on every engine and with any number of threads. */
export const manualSeed = /* @__PURE__ */ strict("manualSeed", (seed: number | bigint): void =>
  restart("manualSeed", defaultStream, seed),
);

/** The state of the random numbers, to save or to give to `setRngState`. */
export const getRngState = /* @__PURE__ */ strict("getRngState", (): Tensor => stateOf("getRngState", defaultStream));

/** Goes back to a state that `getRngState` gave. */
export const setRngState = /* @__PURE__ */ strict("setRngState", (state: Tensor): void =>
  restore("setRngState", defaultStream, state),
);

const streams = new WeakMap<Generator, Stream>();

/**
 * A stream of random numbers of its own, which every draw takes as the option `generator`. It gives what
 * `manualSeed(seed)` would, and leaves all other streams where they are.
 * @example pb.randn([3], { generator: new pb.Generator(7) })
 */
export class Generator {
  /** Without a seed, it starts from a random one. */
  constructor(seed?: number | bigint) {
    const stream = unseededStream();
    streams.set(this, stream);
    if (seed !== undefined) restart("Generator", stream, seed);
  }

  /** Restarts the stream, and returns the generator. */
  manualSeed(seed: number | bigint): this {
    restart("manualSeed", streamOf("manualSeed", this), seed);
    return this;
  }

  /** The state, to save or to give to `setState`. */
  getState(): Tensor {
    return stateOf("getState", streamOf("getState", this));
  }

  /** Goes back to a state that `getState` or `getRngState` gave, and returns the generator. */
  setState(state: Tensor): this {
    restore("setState", streamOf("setState", this), state);
    return this;
  }
}

/** The option that every draw takes. */
export interface DrawOptions {
  /** Where the numbers come from; by default the stream that `manualSeed` restarts. */
  generator?: Generator | null;
}

/** The stream that the option `generator` asks for. */
export function streamOf(op: string, generator: DrawOptions["generator"]): Stream {
  const stream = generator === undefined || generator === null ? defaultStream : streams.get(generator);
  if (!stream) throw misuse(op)`generator must be a pb.Generator, got ${quote(generator)}`;
  return stream;
}

/** The generator in the second argument of a draw. In `list.map(pb.shuffle)` that is an index, which names none. */
export const generatorAmong = (op: string, options: DrawOptions | undefined): DrawOptions["generator"] =>
  typeof options === "number" ? null : checkOptions(op, options, ["generator"]).generator;
