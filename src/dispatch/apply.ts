// Every primitive goes through `apply`. The newest transform among the inputs takes it first, and applies primitives
// in turn to what its boxes hold. Below all transforms is the tape that `backward` reads, and below that the device.
import { context } from "../context.js";
import { misuse } from "../core/errors.js";
import { accelerator, allocate, commonDevice, perform, resultLike } from "./devices.js";
import { isPlainEager, runOrDefer } from "./fusion/deferred.js";
import type { Level } from "./level.js";
import type { Primitive } from "./primitive.js";
import { applyRecorded } from "./tape.js";
import { type Tensor, tensorOf } from "./tensor.js";

/** The outputs, or `null` where the composite must give them. */
function evaluate<Params>(
  primitive: Primitive<Params>,
  inputs: readonly Tensor[],
  params: Params,
  mayDefer = false,
): Tensor[] | null {
  let outputs: Tensor[] | undefined;
  if (primitive.kind === "view") outputs = primitive.view(inputs[0], params)?.map(tensorOf);
  else if (primitive.kind === "graph") {
    outputs = primitive.infer(inputs, params).map((spec) => allocate(primitive.name, spec, spec.device));
  } else {
    const call = { primitive, params, inputs };
    const device = commonDevice(call);
    if (device !== "cpu" && !accelerator().supports(call)) {
      if (primitive.composite) return null;
      throw misuse(primitive.name)`it does not run on ${device}. Use await x.read() to bring the operands to the CPU.`;
    }
    const specs = primitive.infer(inputs, params);
    if (mayDefer && primitive.fusion && device === "cpu" && isPlainEager()) {
      outputs = specs.map((spec) => resultLike(primitive.name, spec, device));
      runOrDefer({ primitive, params, inputs, outputs });
      return outputs;
    }
    outputs = specs.map((spec) => allocate(primitive.name, spec, device));
  }
  if (!outputs) return null;
  if (primitive.kind !== "view" || context.tracer || context.observer) perform({ primitive, params, inputs, outputs });
  return outputs;
}

function composed<Params>(primitive: Primitive<Params>, inputs: readonly Tensor[], params: Params): readonly Tensor[] {
  return (primitive.kind !== "graph" && primitive.composite?.(inputs, params)) || [];
}

/** The innermost running `vmap` that is newer than a level. It has a say in a draw whatever the inputs are. */
function drawingLevel(after: number): Level | null {
  for (let level = context.level; level && level.number > after; level = level.outer) if (level.seesDraws) return level;
  return null;
}

/** Applies a primitive to tensors. */
export function apply<Params>(
  primitive: Primitive<Params>,
  inputs: readonly Tensor[],
  params: Params,
): readonly Tensor[] {
  let top: Level | null = null;
  let topNumber = context.tracer ? context.tracer.level : 0;
  let isTaped = false;
  for (let i = 0; i < inputs.length; i++) {
    const { box, variable } = inputs[i];
    if (variable) isTaped = true;
    if (!box || box.level.number <= topNumber) continue;
    top = box.level;
    topNumber = top.number;
  }
  if (context.level && primitive.kind !== "view" && primitive.isRandom?.(params)) top = drawingLevel(topNumber) ?? top;
  if (top) {
    const level = top;
    if (level.isOpen) return level.apply(primitive, inputs, params);
    const peeled = inputs.map((x) => (x.box?.level === level ? level.peel(x.box, primitive.name) : x));
    return apply(primitive, peeled, params);
  }
  if (!isTaped || context.mutedUpTo >= 0) {
    return evaluate(primitive, inputs, params, true) ?? composed(primitive, inputs, params);
  }
  const sources = inputs.map((x) => x.variable);
  return (
    applyRecorded(primitive, inputs, params, sources, evaluate, withVariable) ?? composed(primitive, inputs, params)
  );
}

function withVariable(y: Tensor, variable: Tensor["variable"]): Tensor {
  y.variable = variable;
  return y;
}
