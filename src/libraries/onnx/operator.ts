// What a row of the table of operators is, and what it is given.
import { checkChoice } from "../../core/checks.js";
import { type DType, isHalf } from "../../core/dtype.js";
import { misuse, type TensorError } from "../../core/errors.js";
import { checkAxis } from "../../core/shape.js";
import type { Device } from "../../core/storage.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { cast } from "../../primitives/map.js";
import { DTYPE_OF, StoredTensor } from "./format/tensors.js";
import { type AttributeValue, type Graph, isGraph, type Node } from "./graph.js";

/** ONNX's list of tensors. Its length is fixed under `compile`. */
export class Sequence {
  constructor(readonly items: readonly Tensor[]) {}
}

/** What flows along the edges of a graph. */
export type Value = Tensor | Sequence;

/** What the interpreter needs to know of an operator, besides how to compute it. */
export interface Traits {
  /** The inputs whose numbers are read on the host, such as shapes and axes. */
  readonly reads?: readonly number[];
  /** Whether an input is never trained, as statistics and the scales of quantization are not. */
  readonly isFixed?: (input: number) => boolean;
  /** Whether the result follows from the shapes of the inputs alone. */
  readonly isOfShapes?: boolean;
  /** Whether it must run each time, even if all its inputs are constant. */
  readonly isVolatile?: boolean;
}

/** Computes the outputs of a node. An optional input that is left out is `undefined`. */
export type Compute = (node: NodeCall, ...inputs: Tensor[]) => Value | readonly (Value | undefined)[];

/** A row of the table. */
export type Operator = Compute & Traits;

/** Some rows, by the names of their operators. */
export type Operators = Readonly<Record<string, Operator>>;

/** A row with traits. */
export const withTraits = (traits: Traits, compute: Compute): Operator =>
  Object.assign((...args: Parameters<Compute>) => compute(...args), compute, traits);

/** A row that reads the numbers in some of its inputs. */
export const reading = (reads: readonly number[], compute: Compute): Operator => withTraits({ reads }, compute);

/** A row some of whose inputs are never trained. */
export const fixing = (inputs: readonly number[], compute: Compute): Operator =>
  withTraits({ isFixed: (input) => inputs.includes(input) }, compute);

/** A tensor of 16-bit floats as float32, and any other as it is. */
export const widened = (x: Tensor): Tensor => (x && isHalf(x.dtype) ? cast(x, "float32") : x);

/** A row of several steps, which rounds to 16 bits only at the end. */
export const roundingOnce =
  (compute: (node: NodeCall, ...inputs: Tensor[]) => Tensor | Tensor[]): Operator =>
  (node, ...inputs) =>
    [compute(node, ...inputs.map(widened))].flat().map((y) => cast(y, inputs[0].dtype));

/** What a running graph offers to its nodes. */
export interface Surroundings {
  readonly device: Device;
  /** The dtype that stands for one of the file's, on the device and after `astype`. */
  dtypeFor(dtype: DType): DType;
  /** Whether a value is known without running the model, and so also while `compile` traces. */
  isKnown(x: Value): boolean;
  /** The numbers in a tensor. Throws where they are not at hand. */
  numbersIn(x: Tensor): number[];
  /** A known tensor, made by `make` outside of any trace. */
  known(make: () => Tensor): Tensor;
  /** A value on the device, in the dtype that stands for its own. */
  placed(x: Value): Value;
  run(body: Graph, inputs: readonly Value[]): Value[];
}

/** One run of a node: its attributes and inputs, with checks. */
export class NodeCall {
  constructor(
    private readonly node: Node,
    readonly inputs: readonly (Value | undefined)[],
    readonly around: Surroundings,
  ) {}

  get operator(): string {
    return this.node.operator;
  }

  get opset(): number {
    return this.node.opset;
  }

  get outputCount(): number {
    return this.node.outputs.length;
  }

  /** Whether the node has a name for an optional output. */
  wants(output: number): boolean {
    return Boolean(this.node.outputs[output]);
  }

  /** An error that names the operator. */
  fail(text: TemplateStringsArray, ...values: unknown[]): TensorError {
    return misuse(this.operator)(text, ...values);
  }

  /** An attribute as the file has it. */
  attribute(name: string): AttributeValue | undefined {
    return this.node.attributes.get(name)?.value ?? undefined;
  }

  /** An attribute that holds a number. It is required unless there is a fallback, as are those below. */
  number(name: string, fallback?: number): number {
    const value = this.attribute(name) ?? fallback;
    if (typeof value === "number" || typeof value === "bigint") return Number(value);
    throw this.fail`the attribute ${name} must be a number`;
  }

  flag(name: string, fallback = false): boolean {
    return this.number(name, Number(fallback)) !== 0;
  }

  text(name: string, fallback?: string): string {
    const value = this.attribute(name) ?? fallback;
    if (typeof value === "string") return value;
    throw this.fail`the attribute ${name} must be text`;
  }

  /** The entry of a table that an attribute names. */
  choice<T>(name: string, table: Readonly<Record<string, T>>, fallback?: string): T {
    return table[checkChoice(this.operator, name, this.text(name, fallback), Object.keys(table))];
  }

  /** An attribute that holds several numbers, if the node has it. */
  list(name: string): number[] | undefined {
    const value = this.attribute(name);
    if (value === undefined || Array.isArray(value)) return value?.map(Number);
    throw this.fail`the attribute ${name} must be a list`;
  }

  /** An attribute that names one of `rank` axes, counted from 0. */
  axis(x: Tensor, fallback?: number, rank = x.ndim, name = "axis"): number {
    return checkAxis(this.operator, this.number(name, fallback), x, rank);
  }

  tensor(name: string): Tensor | undefined {
    const value = this.attribute(name);
    return value instanceof StoredTensor ? value.tensor : undefined;
  }

  graph(name: string): Graph {
    const value = this.attribute(name);
    if (isGraph(value)) return value;
    throw this.fail`the attribute ${name} must be a graph`;
  }

  /** The dtype that an attribute names. */
  dtype(name: string, fallback?: DType): DType {
    const type = this.number(name, 0);
    const dtype = type === 0 ? fallback : DTYPE_OF[type];
    if (!dtype) throw this.fail`Pullback has no dtype for ONNX's type ${type}`;
    return this.around.dtypeFor(dtype);
  }

  /** The numbers in an input, if it is there. Older opsets have them in the attribute of the name given. */
  numbers(input: number, attribute = ""): number[] | undefined {
    const x = this.inputs[input];
    return x ? this.around.numbersIn(x as Tensor) : this.list(attribute);
  }

  /** The numbers in an input that is required. */
  requiredNumbers(input: number, attribute = ""): number[] {
    const values = this.numbers(input, attribute);
    if (values) return values;
    throw this.fail`input ${input} is missing`;
  }

  /** The one number in an input. */
  scalar(input: number, fallback?: number): number {
    const values = this.numbers(input) ?? (fallback === undefined ? [] : [fallback]);
    if (values.length === 1) return values[0];
    throw this.fail`input ${input} must be one number`;
  }

  /** Indices in the dtype that ONNX gives them. */
  asIndices(x: Tensor): Tensor {
    return cast(x, this.around.dtypeFor("int64"));
  }
}
