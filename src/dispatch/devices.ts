// Memory and work on the CPU or a GPU, and their stand-ins under `compile`.
import { context, resetContext } from "../context.js";
import { checkChoice } from "../core/checks.js";
import type { DType, TypedArray } from "../core/dtype.js";
import { misuse } from "../core/errors.js";
import { checkSize, rowMajorSteps, type Shape, type Spec, sizeOf } from "../core/shape.js";
import { checkReadable, type Device, NO_ARRAY, Storage } from "../core/storage.js";
import { repaysKernel } from "../kernels/stream/choice.js";
import { withTemporaries } from "../memory/ownership.js";
import { provide } from "../memory/pool.js";
import { runPlanned } from "./plans.js";
import { type Call, nameOf } from "./primitive.js";
import { Tensor } from "./tensor.js";
import type { TensorCall } from "./tracing.js";

/** The calls of a graph, with the part that each storage plays in them. */
export interface DeviceGraph {
  readonly calls: readonly Call[];
  /** Whether a storage has its memory from outside during a run. The device provides for the others. */
  isKept(storage: Storage): boolean;
  readonly outputs: ReadonlySet<Storage>;
  readonly overwritten: ReadonlySet<Storage>;
  /** The inputs that are expected to be other tensors in each run. */
  readonly arguments: ReadonlySet<Storage>;
  /** Graphs with the same one run one at a time, and so may share their working memory. */
  readonly memory: object;
}

/** A graph that a device has prepared. */
export interface DeviceProgram {
  /** Queues its calls, and hands those that are the CPU's, or that hold graphs, to `runOnHost`. */
  run(runOnHost: (call: Call) => void, afterEach?: (call: Call) => void): void;
}

/** A device other than the CPU. Its storages get their `handle` from it. */
export interface Accelerator {
  /** Gives a storage memory. Throws if the device cannot hold it. */
  allocate(storage: Storage): void;
  write(storage: Storage, values: TypedArray): void;
  /** The elements from `start` on, as the CPU stores them, once all earlier work is done. */
  read(storage: Storage, start: number, count: number): Promise<TypedArray>;
  supports(call: Pick<Call, "primitive" | "inputs">): boolean;
  /** Queues a call. */
  run(call: Call): void;
  prepare(graph: DeviceGraph): DeviceProgram;
}

let enabled: Accelerator | null = null;

/** Makes the device "webgpu" available. */
export function setAccelerator(device: Accelerator): void {
  enabled = device;
}

/** The device "webgpu". */
export function accelerator(): Accelerator {
  if (!enabled) throw misuse("device")`"webgpu" is not enabled. Call await pb.useWebGpu() first.`;
  return enabled;
}

/** Returns the value if it names a device that is enabled. */
export function checkDevice(op: string, value: unknown = "cpu"): Device {
  if (checkChoice(op, "device", value, ["cpu", "webgpu"]) === "webgpu") accelerator();
  return value as Device;
}

/** The row-major tensor that is all of a storage. */
const wholeTensor = (storage: Storage, shape: Shape): Tensor =>
  new Tensor(storage, shape, rowMajorSteps(shape), 0, storage.dtype);

/** A row-major tensor that has no memory. */
export const placeholder = ({ shape, dtype }: Spec, device: Device): Tensor =>
  wholeTensor(new Storage(dtype, sizeOf(shape), NO_ARRAY, device), shape);

/** One result after another has the very same shape, and V8 is slow to read a frozen array. */
let latest = { shape: [] as Shape, size: 1, steps: [] as readonly number[] };

/** The result of an op, before it has memory. */
export function resultLike(op: string, { shape, dtype }: Spec, device: Device): Tensor {
  if (shape !== latest.shape) {
    checkSize(op, shape);
    latest = { shape, size: sizeOf(shape), steps: rowMajorSteps(shape) };
  }
  return new Tensor(new Storage(dtype, latest.size, NO_ARRAY, device), shape, latest.steps, 0, dtype);
}

/** A row-major tensor with undefined contents. While tracing it gets no memory. */
export function allocate(op: string, spec: Spec, device: Device): Tensor {
  const x = resultLike(op, spec, device);
  context.owner?.adopt(x.storage);
  if (context.tracer) return x;
  if (device === "cpu") provide(x.storage);
  else accelerator().allocate(x.storage);
  return x;
}

/** A tensor that takes over an array of row-major values. */
export function fromArray(array: TypedArray, dtype: DType, shape: Shape, device: Device = "cpu"): Tensor {
  const storage = new Storage(dtype, sizeOf(shape), device === "cpu" ? array : NO_ARRAY, device);
  if (device !== "cpu") {
    accelerator().allocate(storage);
    accelerator().write(storage, array);
  }
  return wholeTensor(storage, shape);
}

/** The device that all inputs of a call are on. */
export function commonDevice(call: Omit<Call, "outputs">): Device {
  const { primitive, params, inputs } = call;
  const device = primitive.device?.(params) ?? inputs[0].storage.device;
  for (let i = 0; i < inputs.length; i++) {
    if (inputs[i].storage.device === device) continue;
    throw misuse(nameOf(call))`the operands are on ${device} and on ${inputs[i].storage.device}. Move one with to().`;
  }
  return device;
}

/** Runs a call on the device of its operands. */
export function runCall(call: Call): void {
  const { primitive, params, inputs, outputs } = call;
  if (primitive.kind === "graph") withTemporaries(() => primitive.kernel(inputs, outputs, params));
  else if (outputs[0].storage.device !== "cpu") accelerator().run(call);
  else {
    for (let i = 0; i < inputs.length; i++) {
      if (!inputs[i].storage.isReadable) checkReadable(nameOf(call), inputs[i].storage);
    }
    const { shape } = outputs[0];
    const other = inputs[0]?.shape ?? shape;
    const isWorthPlanning = repaysKernel(Math.max(sizeOf(shape), other === shape ? 0 : sizeOf(other)));
    withTemporaries(() => (isWorthPlanning ? runPlanned(call) : primitive.kernel(inputs, outputs, params)));
  }
}

const NOTHING: readonly never[] = [];

/** Runs a call, or adds it to the trace. With `isInPlace`, its outputs are tensors that existed before. */
export function perform(call: Omit<TensorCall, "isInPlace">, isInPlace = false): void {
  const { primitive, params, inputs, outputs } = call;
  // No kernel applies a primitive, so one whose launches were being collected has been interrupted.
  if (context.steps) resetContext();
  const { tracer, observer } = context;
  if (primitive.kind === "graph") for (const i of primitive.overwrites(params)) inputs[i].storage.version++;
  if (tracer) tracer.add({ ...call, isInPlace });
  else if (primitive.kind !== "view") {
    const written =
      primitive.kind === "graph" ? primitive.overwrites(params).map((i) => inputs[i]) : isInPlace && outputs;
    for (const { storage } of written || NOTHING) {
      if (storage.device === "cpu") checkReadable(nameOf(call), storage);
      storage.beforeWrite();
    }
    runCall(call as Call);
  }
  observer?.call({ ...call, isInPlace });
  if (isInPlace) for (const { storage } of outputs) storage.version++;
}
