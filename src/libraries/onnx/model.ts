import { checkOptions, isPlainObject } from "../../core/checks.js";
import { DTYPES, type DType } from "../../core/dtype.js";
import { misuse, quote } from "../../core/errors.js";
import type { Device } from "../../core/storage.js";
import { Tensor, type TensorLike } from "../../dispatch/tensor.js";
import { refuseMask } from "../../ops/masks.js";
import { asDtype } from "../../ops/operands.js";
import { copy } from "../../primitives/map.js";
import { CONFIG, MEMBERS } from "../nn/members.js";
import { Module } from "../nn/module.js";
import { withRole } from "../nn/parameter.js";
import { DTYPE_OF, type StoredTensor } from "./format/tensors.js";
import type { Declaration, ModelFile } from "./graph.js";
import { Scope } from "./interpreter.js";
import { Sequence } from "./operator.js";
import { Program } from "./program.js";

/** An input or an output of a model. */
export interface ValueInfo {
  readonly name: string;
  readonly dtype: DType;
  /** A string stands for a size that is open. */
  readonly shape: readonly (number | string)[];
}

/** The options of `OnnxModel.forward`. */
export interface ForwardOptions {
  /** The names of the values to compute, inner ones too. By default, the model's outputs. */
  outputs?: readonly string[];
}

function infoOf(op: string, { name, type, shape }: Declaration): ValueInfo {
  const dtype = DTYPE_OF[type];
  if (!dtype) throw misuse(op)`${quote(name)} is no tensor of a dtype that Pullback has`;
  return Object.freeze({ name, dtype, shape: Object.freeze([...(shape ?? [])]) });
}

function checkShape({ name, shape }: Declaration, x: Tensor): Tensor {
  const fits = (size: number | string, axis: number): boolean => typeof size === "string" || size === x.shape[axis];
  if (!shape || (shape.length === x.ndim && shape.every(fits))) return x;
  throw misuse("forward")`the input ${quote(name)} must have the shape ${shape}, got ${x}`;
}

/**
 * A model from an ONNX file. Its float weights are its parameters, under their names in the file.
 * @example
 * const model = await onnx.load("resnet18.onnx");
 * const { logits } = model.forward({ pixels: pb.randn([1, 3, 224, 224]) });
 */
export class OnnxModel extends Module {
  /** What `forward` must be given. */
  readonly inputs: readonly ValueInfo[];
  /** What `forward` gives. */
  readonly outputs: readonly ValueInfo[];
  /** @internal */
  declare readonly [CONFIG]: {
    /** Behind a function, so that `compile` does not take its graph and caches for state to watch. */
    readonly program: () => Program;
    readonly weights: Map<string, Tensor>;
    device: Device;
    floatDtype: DType | null;
  };

  /** @internal */
  constructor(op: string, file: ModelFile) {
    super();
    const program = new Program(op, file);
    const { inputs, outputs, initializers } = program.graph;
    this.inputs = inputs.filter(({ name }) => !initializers.has(name)).map((input) => infoOf(op, input));
    this.outputs = outputs.map((output) => infoOf(op, output));
    const weights = new Map<string, Tensor>();
    for (const [{ tensor }, { key, role }] of program.weights) {
      tensor.name = key;
      weights.set(key, withRole(tensor, role));
    }
    this[CONFIG] = { program: () => program, weights, device: "cpu", floatDtype: null };
  }

  /** @internal */
  override [MEMBERS](): [string, unknown][] {
    return [...this[CONFIG].weights, ...super[MEMBERS]()];
  }

  /** @internal The parameter or buffer that stands for an initializer, if any does. */
  weightFor(stored: StoredTensor): Tensor | undefined {
    const { program, weights } = this[CONFIG];
    const entry = program().weights.get(stored);
    return entry && weights.get(entry.key);
  }

  /** Runs the graph on inputs by name. They are converted to the dtypes that the model declares. */
  forward(inputs: Readonly<Record<string, TensorLike>>, options?: ForwardOptions): Record<string, Tensor> {
    const { program, device, floatDtype } = this[CONFIG];
    const { graph } = program();
    const { outputs = this.outputs.map(({ name }) => name) } = checkOptions("forward", options, ["outputs"]);
    if (!Array.isArray(outputs)) throw misuse("forward")`outputs must be an array of names, got ${quote(outputs)}`;
    const { steps, needed } = program().scheduleFor(outputs);
    const names = this.inputs.map(({ name }) => name);
    if (!isPlainObject(inputs))
      throw misuse("forward")`expected an object with the inputs ${names}, got ${quote(inputs)}`;
    const missing = names.filter((name) => needed.has(name) && inputs[name] === undefined);
    if (missing.length > 0) throw misuse("forward")`the inputs ${missing} are missing`;

    const weightFor = (stored: StoredTensor): Tensor | undefined => this.weightFor(stored);
    const scope = new Scope({ device, floatDtype, weightFor }, graph);
    const given = Object.entries(inputs).map(([name, x]): [string, Tensor] => {
      const declared = graph.inputs.find((input) => input.name === name);
      if (!declared) throw misuse("forward")`the model has no input ${quote(name)}. It has ${names}.`;
      const dtype = scope.dtypeFor(infoOf("forward", declared).dtype);
      if (x instanceof Tensor && DTYPES[x.dtype].kind > Math.max(DTYPES[dtype].kind, 1)) {
        throw misuse("forward")`the input ${quote(name)} must be ${dtype}, got ${x}. Convert it with astype.`;
      }
      return [name, checkShape(declared, refuseMask("forward", asDtype("forward", x, dtype, scope.device)))];
    });
    const results = scope.evaluate(steps, given, outputs).map((y, i): [string, Tensor] => {
      if (y instanceof Sequence) throw misuse("forward")`${quote(outputs[i])} is a sequence, not a tensor`;
      // A caller may write into a result, which must then not be one of the model's constants.
      return [outputs[i], scope.isKnown(y) ? copy(scope.placed(y) as Tensor) : y];
    });
    return Object.fromEntries(results);
  }

  /** Moves the weights, and computes there from now on. */
  override to(device: Device): this {
    super.to(device);
    this[CONFIG].device = device;
    return this;
  }

  /** Converts the float weights. From now on the graph computes in this dtype wherever the file has a float. */
  override astype(dtype: DType): this {
    super.astype(dtype);
    this[CONFIG].floatDtype = dtype;
    return this;
  }
}
