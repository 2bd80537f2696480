// What the pickle of a PyTorch checkpoint may name: containers, and the functions that describe tensors.
import { quote } from "../../core/errors.js";
import { checkShape, MOST_AXES, type Shape } from "../../core/shape.js";
import { type ElementType, isElementType } from "./elements.js";
import type { Constructor, Vocabulary } from "./pickle.js";
import type { Source } from "./reading.js";

/** A dtype, or a class of storages, which implies one. */
class TorchType {
  constructor(readonly type: ElementType) {}
}

/** A file of the archive, and the type of its elements. */
class StorageRecord {
  constructor(
    readonly file: string,
    readonly type: ElementType,
  ) {}
}

/** A tensor as the pickle describes it: a view of a storage. */
export class TensorRecord {
  constructor(
    readonly storage: StorageRecord,
    readonly view: { readonly shape: Shape; readonly steps: readonly number[]; readonly offset: number },
    /** PyTorch conjugates and negates lazily, and saves the flags beside the unchanged values. */
    readonly pending: { readonly conj: boolean; readonly neg: boolean },
  ) {}
}

const STORAGE_CLASSES: Readonly<Record<string, ElementType>> = {
  "torch.storage.UntypedStorage": "uint8",
  "torch.BoolStorage": "bool",
  "torch.ByteStorage": "uint8",
  "torch.CharStorage": "int8",
  "torch.ShortStorage": "int16",
  "torch.IntStorage": "int32",
  "torch.LongStorage": "int64",
  "torch.HalfStorage": "float16",
  "torch.BFloat16Storage": "bfloat16",
  "torch.FloatStorage": "float32",
  "torch.DoubleStorage": "float64",
  "torch.ComplexFloatStorage": "complex64",
  "torch.ComplexDoubleStorage": "complex128",
};

const BUILTINS = ["dict", "list", "set", "frozenset", "int", "long", "float", "complex", "bytes", "bytearray"];

/** No name that is allowed is longer, and a longer one is not worth hashing. */
const LONGEST_NAME = 64;

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
const areCounts = (value: unknown): value is number[] =>
  Array.isArray(value) && value.length <= MOST_AXES && value.every(isCount);

function tensorRecord(
  source: Source,
  [storage, offset, shape, steps]: readonly unknown[],
  flags: unknown,
): TensorRecord {
  const isView = isCount(offset) && areCounts(shape) && areCounts(steps) && shape.length === steps.length;
  if (!(storage instanceof StorageRecord) || !isView) throw source.fail`the pickle describes a tensor wrongly`;
  const has = (flag: string): boolean => flags instanceof Map && flags.get(flag) === true;
  const view = { shape: checkShape(source.op, shape), steps: [...steps], offset };
  return new TensorRecord(storage, view, { conj: has("conj"), neg: has("neg") });
}

function constructorsFor(source: Source): Map<string, Constructor> {
  const first: Constructor = ([value = []]) => value;
  return new Map<string, Constructor>([
    [
      "collections.OrderedDict",
      (args) => {
        if (args.length > 0) throw source.fail`the pickle gives an OrderedDict arguments, which torch.save never does`;
        return new Map();
      },
    ],
    ["torch._utils._rebuild_tensor", (args) => tensorRecord(source, args, null)],
    ["torch._utils._rebuild_tensor_v2", (args) => tensorRecord(source, args, args[6])],
    [
      "torch._utils._rebuild_tensor_v3",
      ([bytes, offset, shape, steps, , , dtype, flags]) => {
        const isValid = bytes instanceof StorageRecord && dtype instanceof TorchType;
        const storage = isValid && new StorageRecord(bytes.file, dtype.type);
        return tensorRecord(source, [storage, offset, shape, steps], flags);
      },
    ],
    ["torch._utils._rebuild_parameter", first],
    ["torch._utils._rebuild_parameter_with_state", first],
    // A plain tensor that has attributes, as a Buffer does. Its class was looked up, so it can only be torch.Tensor.
    [
      "torch._tensor._rebuild_from_type_v2",
      ([rebuild, , args]) => {
        if (typeof rebuild !== "function" || !Array.isArray(args) || !(args[0] instanceof StorageRecord)) {
          throw source.fail`the pickle describes a tensor wrongly`;
        }
        return rebuild(args);
      },
    ],
    ["torch.Tensor", () => tensorRecord(source, [], null)],
    ["torch.Size", first],
    ["torch.device", first],
    ["collections.Counter", first],
    ["collections.defaultdict", () => new Map()],
    ["collections.deque", first],
    // Plain values and containers, and what a defaultdict makes its entries with. Protocol 2 has the old module name.
    ...["builtins", "__builtin__"].flatMap((module) => BUILTINS.map((name) => [`${module}.${name}`, first] as const)),
    // Protocol 2 has no instruction for bytes, and writes them as text to encode.
    ["_codecs.encode", first],
  ]);
}

/** The vocabulary of checkpoints. Anything else is refused by name. */
export function torchVocabulary(source: Source): Vocabulary {
  const constructors = constructorsFor(source);
  const known = (name: string): unknown => {
    const dtype = name.startsWith("torch.") ? name.slice("torch.".length) : "";
    if (isElementType(dtype)) return new TorchType(dtype);
    return Object.hasOwn(STORAGE_CLASSES, name) ? new TorchType(STORAGE_CLASSES[name]) : constructors.get(name);
  };
  return {
    lookUp(name) {
      const value = name.length <= LONGEST_NAME && known(name);
      if (value) return value;
      throw source.fail`the pickle asks for ${quote(name)}, which is not a plain tensor or container, so nothing was
        loaded or run. Save a state_dict instead: torch.save(model.state_dict(), path).`;
    },
    persistent(id) {
      const [kind, type, file]: unknown[] = Array.isArray(id) ? id : [];
      if (kind === "storage" && type instanceof TorchType && typeof file === "string") {
        return new StorageRecord(file, type.type);
      }
      throw source.fail`the pickle refers to ${quote(id)}, which is not a storage`;
    },
  };
}
