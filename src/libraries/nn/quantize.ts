// Putting quantized layers in the place of a model's own.
import { warnOnce } from "../../core/calls.js";
import { checkFunction, checkOptions, isBuiltin, isPlainObject } from "../../core/checks.js";
import { misuse, quote } from "../../core/errors.js";
import type { Tensor } from "../../dispatch/tensor.js";
import { Embedding } from "./embedding.js";
import { Linear } from "./linear.js";
import { contentsOf, tensorsOf } from "./members.js";
import { Module } from "./module.js";
import {
  checkFormat,
  type QuantizationOptions,
  QuantizedEmbedding,
  QuantizedLinear,
  roundMatrix,
} from "./quantized-layers.js";

type Layer = Linear | Embedding;

/** The options of `quantize`. */
export interface QuantizeOptions extends QuantizationOptions {
  /** Whether to leave a layer as it is. That also spares the layers which share its weight. */
  skip?: (key: string, layer: Linear | Embedding) => boolean;
}

const isLayer = (value: unknown): value is Layer => value instanceof Linear || value instanceof Embedding;

/** Whether a layer does only what its quantized kind would. A subclass or a hook may do more. */
function isOrdinary(key: string, layer: Layer): boolean {
  const { forward } = (layer instanceof Linear ? Linear : Embedding).prototype;
  if (layer.forward === forward && contentsOf(layer).every(([path]) => ["", "weight", "bias"].includes(path)))
    return true;
  warnOnce(`quantize: ${quote(key)} has a forward, a hook or members of its own, so it is left as it is.`);
  return false;
}

/** The layers to replace, by their weight. A weight that anything else in the model holds stays, with all its layers. */
function chooseLayers(model: Module, skip: QuantizeOptions["skip"]): Map<Tensor, Set<Layer>> {
  const chosen = new Map<Tensor, Set<Layer>>();
  const replacedKeys = new Set<string>();
  for (const [key, layer] of contentsOf(model)) {
    if (!isLayer(layer) || skip?.(key, layer) || !isOrdinary(key, layer)) continue;
    chosen.set(layer.weight, (chosen.get(layer.weight) ?? new Set()).add(layer));
    replacedKeys.add(`${key}.weight`);
  }
  for (const [key, x] of tensorsOf(model)) if (!replacedKeys.has(key)) chosen.delete(x);
  return chosen;
}

/** A field, an entry of an array or a value of a map. `assign` is `null` where that cannot be written. */
type Slot = [member: unknown, assign: ((value: Module) => void) | null];

function slotsOf(holder: unknown): Slot[] {
  if (isBuiltin(holder, Map)) return [...holder].map(([key, member]) => [member, (value) => holder.set(key, value)]);
  if (!(holder instanceof Module || Array.isArray(holder) || isPlainObject(holder))) return [];
  return Object.entries(holder).map(([key, member]) => [
    member,
    Object.getOwnPropertyDescriptor(holder, key)?.writable ? (value) => Reflect.set(holder, key, value) : null,
  ]);
}

/** The slots of a value and of all that is inside it. */
function slotsInside(holder: unknown, seen = new Set<unknown>()): Slot[] {
  if (seen.has(holder)) return [];
  seen.add(holder);
  return slotsOf(holder).flatMap((slot) => [slot, ...slotsInside(slot[0], seen)]);
}

/**
 * Replaces each `Linear` and `Embedding` inside a model by a `QuantizedLinear` or `QuantizedEmbedding`, and returns the
 * model. Tied weights stay tied. If it throws, nothing has changed.
 * @example nn.quantize(model, { bits: 4, skip: (key) => key.startsWith("head") });
 */
export function quantize<T extends Module>(model: T, options?: QuantizeOptions): T {
  const { skip, ...others } = checkOptions("quantize", options, ["bits", "groupSize", "skip"]);
  const format = checkFormat("quantize", others);
  if (skip !== undefined) checkFunction("quantize", skip);
  if (!(model instanceof Module)) throw misuse("quantize")`expected a module, got ${quote(model)}`;
  if (isLayer(model)) {
    throw misuse("quantize")`it replaces the layers inside a model. For one alone, use
      new nn.QuantizedLinear(layer, options) or new nn.QuantizedEmbedding(layer, options).`;
  }
  const replacements = new Map<unknown, Module>();
  for (const [weight, layers] of chooseLayers(model, skip)) {
    const isTable = [...layers].some((layer) => layer instanceof Embedding);
    const matrix = roundMatrix("quantize", weight, format, isTable);
    const quantized = (layer: Layer): Module =>
      layer instanceof Linear
        ? new QuantizedLinear(layer, format, matrix)
        : new QuantizedEmbedding(layer, format, matrix);
    for (const layer of layers) replacements.set(layer, quantized(layer));
  }
  const slots = slotsInside(model).filter(([member]) => replacements.has(member));
  const frozen = slots.find(([, assign]) => !assign);
  if (frozen) throw misuse("quantize")`${frozen[0]} is held in a frozen or read-only place. Spare it with skip.`;
  for (const [member, assign] of slots) assign?.(replacements.get(member) as Module);
  return model;
}
