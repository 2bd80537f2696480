// Loading from paths, URLs and bytes, and saving to paths.
import { strict } from "../../core/calls.js";
import { isBuiltin } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import { read } from "../../ops/transfer.js";
import { dataOf } from "../../ops/values.js";
import { cast } from "../../primitives/map.js";
import { bytesOf } from "../io/elements.js";
import { at, readFrom } from "../io/locations.js";
import { fileSystem } from "../io/paths.js";
import { replaceFile } from "../io/replace-file.js";
import { CONFIG } from "../nn/members.js";
import { fillExternal } from "./external.js";
import { decodeModel } from "./format/decode.js";
import { encodeModel, type Placement } from "./format/encode.js";
import { lengthOf } from "./format/message.js";
import { StoredTensor } from "./format/tensors.js";
import { graphsIn } from "./graph.js";
import { OnnxModel } from "./model.js";

/** Protobuf's readers take no more. */
const MOST_MESSAGE_BYTES = 2 ** 31 - 1;
/** Smaller tensors stay in the graph's file, where shape inference looks for them. */
const LEAST_EXTERNAL_BYTES = 1024;

/**
 * Reads a model from a path, a URL or its bytes. Weights in other files must lie in the model's folder.
 * @example const model = await onnx.load("model.onnx");
 */
export const load = /* @__PURE__ */ strict(
  "load",
  async (source: string | URL | Uint8Array | ArrayBuffer): Promise<OnnxModel> => {
    const given = isBuiltin(source, ArrayBuffer) ? new Uint8Array(source) : source;
    const location = ArrayBuffer.isView(given) ? null : given;
    const op = location === null ? "load" : `load ${quote(String(location))}`;
    const bytes = ArrayBuffer.isView(given)
      ? new Uint8Array(given.buffer, given.byteOffset, given.byteLength)
      : await readFrom("load", given, undefined, (file) => file.bytes("the model", 0, file.size));
    const [file, tensors] = decodeModel(op, bytes);
    await fillExternal(op, location, tensors);
    return new OnnxModel(op, file);
  },
);

/** The bytes of each tensor of a model, as they are at the call and in the file's dtype. */
async function presentBytes(model: OnnxModel): Promise<Map<StoredTensor, Uint8Array>> {
  const tensors = graphsIn(model[CONFIG].program().file.graph).flatMap(({ initializers, nodes }) => [
    ...initializers.values(),
    ...nodes.flatMap((node) =>
      [...node.attributes.values()].flatMap(({ value }) => (value instanceof StoredTensor ? value : [])),
    ),
  ]);
  const entries = tensors.map(async (stored): Promise<[StoredTensor, Uint8Array]> => {
    const values = await read(model.weightFor(stored) ?? stored.tensor);
    return [stored, stored.narrowBytes ?? bytesOf(dataOf("save", cast(values, stored.dtype)))];
  });
  return new Map(await Promise.all(entries));
}

/**
 * Writes the graph that a model was loaded from, with its present weights. Beyond 2 GB, these go to a second file whose
 * name ends with ".data".
 */
export const save = /* @__PURE__ */ strict(
  "save",
  (location: string | URL, model: OnnxModel): Promise<void> =>
    at("save", location, async (op, path) => {
      const files = fileSystem();
      if (!files) throw misuse(op)`there is no file system here`;
      if (!(model instanceof OnnxModel)) throw misuse(op)`expected a model from onnx.load, got ${quote(model)}`;
      const { file } = model[CONFIG].program();
      const bytes = await presentBytes(model);
      const inside = (stored: StoredTensor): Uint8Array => bytes.get(stored) as Uint8Array;
      const whole = encodeModel(file, inside);
      if (lengthOf(whole) <= MOST_MESSAGE_BYTES) return replaceFile(files, path, whole);

      const weights: Uint8Array[] = [];
      const outside: Placement = (stored) => {
        if (stored.byteLength < LEAST_EXTERNAL_BYTES) return inside(stored);
        const offset = lengthOf(weights);
        weights.push(inside(stored));
        return { location: `${path.replace(/^.*[/\\]/, "")}.data`, offset };
      };
      const graph = encodeModel(file, outside);
      await replaceFile(files, `${path}.data`, weights);
      await replaceFile(files, path, graph);
    }),
);
