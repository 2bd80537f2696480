// Writes small ONNX files, by the field numbers in onnx.proto.
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import * as pb from "pullback";

type Field = readonly [number, number | string | Uint8Array];

export function message(...fields: Field[]): Uint8Array {
  const writer = new BinaryWriter();
  for (const [number, value] of fields) {
    if (typeof value === "number") writer.tag(number, WireType.Varint).int64(value);
    else writer.tag(number, WireType.LengthDelimited).bytes(typeof value === "string" ? Buffer.from(value) : value);
  }
  return writer.finish();
}

const each = (number: number, values: readonly Field[1][]): Field[] => values.map((value) => [number, value]);

export const TYPES: Record<string, number> = {
  float32: 1,
  uint8: 2,
  int8: 3,
  int32: 6,
  int64: 7,
  bool: 9,
  float16: 10,
  float64: 11,
};

export const bytesOf = ({ data }: pb.Tensor) => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
export const ints = (values: pb.TensorLike) => pb.tensor(values, { dtype: "int64" });

/** A tensor whose values are in the fields given. */
export const stored = (type: number, shape: readonly number[], ...fields: Field[]) =>
  message(...each(1, shape), [2, type], ...fields);

export const external = (shape: number[], where: Record<string, string>) =>
  stored(
    1,
    shape,
    [14, 1],
    ...each(
      13,
      Object.entries(where).map(([key, value]) => message([1, key], [2, value])),
    ),
  );

const tensor = (x: pb.Tensor | Uint8Array) =>
  x instanceof pb.Tensor ? stored(TYPES[x.dtype], x.shape, [9, bytesOf(x)]) : x;

/** A whole number is an int and a fraction a float. Bytes are a graph, and "@name" is an attribute of the caller. */
type Attribute = number | string | number[] | pb.Tensor | Uint8Array;

function attribute(name: string, value: Attribute): Uint8Array {
  if (value instanceof pb.Tensor) return message([1, name], [20, 4], [5, tensor(value)]);
  if (value instanceof Uint8Array) return message([1, name], [20, 5], [6, value]);
  if (Array.isArray(value)) return message([1, name], [20, 7], ...each(8, value));
  if (typeof value === "string")
    return message(
      [1, name],
      ...((value[0] === "@"
        ? [[21, value.slice(1)]]
        : [
            [20, 3],
            [4, value],
          ]) as Field[]),
    );
  if (Number.isInteger(value)) return message([1, name], [20, 2], [3, value]);
  return Buffer.concat([message([1, name], [20, 1]), new BinaryWriter().tag(2, WireType.Bit32).float(value).finish()]);
}

/** From a line such as "y, z = Split(x, sizes)". */
export function node(line: string, attributes: Record<string, Attribute> = {}): Uint8Array {
  const [, outputs, domain, operator, inputs] = /^(.*) = (?:(.*)\.)?(\w+)\((.*)\)$/.exec(line)!;
  return message(
    ...each(1, inputs ? inputs.split(", ") : []),
    ...each(2, outputs.split(", ")),
    [4, operator],
    [7, domain ?? ""],
    ...each(
      5,
      Object.entries(attributes).map((entry) => attribute(...entry)),
    ),
  );
}

/** From text such as "x", "ids: int64" or "x: float32[batch, 3]". */
function declaration(text: string): Uint8Array {
  const [, name, dtype = "float32", sizes] = /^([^:]+)(?:: (\w+)(?:\[(.*)\])?)?$/.exec(text)!;
  const axes = sizes?.split(", ").map((size) => message(/^\d/.test(size) ? [1, Number(size)] : [2, size]));
  const shape: Field[] = axes ? [[2, message(...each(1, axes))]] : [];
  return message([1, name], [2, message([1, message([1, TYPES[dtype]], ...shape)])]);
}

export interface Sketch {
  inputs?: string[];
  nodes: (string | Uint8Array)[];
  weights?: Record<string, pb.Tensor | Uint8Array>;
  outputs?: string[];
}

const nodesOf = (nodes: Sketch["nodes"]) => nodes.map((given) => (typeof given === "string" ? node(given) : given));

export const graph = ({ inputs = ["x"], nodes, weights = {}, outputs = ["y"] }: Sketch) =>
  message(
    ...each(1, nodesOf(nodes)),
    ...each(
      5,
      Object.entries(weights).map(([name, x]) => Buffer.concat([tensor(x), message([8, name])])),
    ),
    ...each(11, inputs.map(declaration)),
    ...each(12, outputs.map(declaration)),
  );

/** A function "local.name" from x to y. */
export const localFunction = (name: string, nodes: Sketch["nodes"]) =>
  message([1, name], [10, "local"], [4, "x"], [5, "y"], ...each(7, nodesOf(nodes)));

export const file = (sketch: Sketch, { opset = 18, functions = [] as Uint8Array[] } = {}) =>
  message([1, 10], [8, message([2, opset])], [7, graph(sketch)], ...each(25, functions));
