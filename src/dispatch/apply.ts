// Every primitive goes through `apply`. The newest transform among the inputs takes it first, and applies primitives
// in turn to what its boxes hold. Below all transforms is the tape that `backward` reads, and below that the device.
import { context } from "../context.js";
import { misuse } from "../core/errors.js";
import { accelerator, allocate, commonDevice, perform } from "./devices.js";
import type { Level } from "./level.js";
import type { Primitive } from "./primitive.js";
import { recordNode } from "./tape.js";
import { type Tensor, tensorOf } from "./tensor.js";

function evaluate<Params>(primitive: Primitive<Params>, inputs: readonly Tensor[], params: Params): Tensor[] | null {
  if (context.tracer) for (const x of inputs) context.tracer.notice(x);
  if (primitive.kind === "view") return primitive.view(inputs[0], params)?.map(tensorOf) ?? null;
  const call = { primitive, params, inputs, outputs: [] as Tensor[] };
  const device = commonDevice(call);
  if (device !== "cpu" && !accelerator().supports(call)) {
    if (primitive.composite) return null;
    throw misuse(primitive.name)`it does not run on ${device}. Use await x.read() to bring the operands to the CPU.`;
  }
  call.outputs = primitive.infer(inputs, params).map((spec) => allocate(primitive.name, spec, device));
  perform(call);
  context.observer?.call?.(call);
  return call.outputs;
}

/** Applies a primitive to tensors. */
export function apply<Params>(
  primitive: Primitive<Params>,
  inputs: readonly Tensor[],
  params: Params,
): readonly Tensor[] {
  let top: Level | null = null;
  let isTaped = false;
  for (let i = 0; i < inputs.length; i++) {
    const { box, variable } = inputs[i];
    if (variable) isTaped = true;
    if (box && box.level.number > (top?.number ?? 0)) top = box.level;
  }
  if (top) {
    const level = top;
    if (level.isOpen || context.observer?.node) return level.apply(primitive, inputs, params);
    const peeled = inputs.map((x) => (x.box?.level === level ? level.peel(x.box, primitive.name) : x));
    return apply(primitive, peeled, params);
  }
  const outputs = evaluate(primitive, inputs, params);
  if (!outputs) return primitive.composite?.(inputs, params) ?? [];
  if (isTaped && context.mutedUpTo < 0) {
    const sources = inputs.map((x) => x.variable);
    const variables = recordNode(primitive, { inputs, outputs, params }, sources);
    for (let i = 0; i < outputs.length; i++) outputs[i].variable = variables[i];
  }
  return outputs;
}
