// What must be as it was for a trace to stand for its function.
import { type Key, sameKey } from "../dispatch/key.js";
import type { Tensor } from "../dispatch/tensor.js";
import { holdsData, type Place, type PlaceMap } from "./fields.js";
import type { Inputs } from "./inputs.js";

/** The conditions of one trace. */
export class Guards {
  private readonly tensors: (Pick<Tensor, "storage" | "variable" | "invalid" | "box"> & { x: Tensor })[] = [];
  private readonly places: { place: Place; value: unknown }[] = [];
  private readonly changingPlaces: { place: Place; signature: Key }[] = [];
  private readonly tests: ((tensors: readonly Tensor[]) => boolean)[] = [];

  /** A place that is found to hold other tensors is added to `changing`, so that the next trace takes any like them. */
  constructor(private readonly changing: PlaceMap<true>) {}

  /** A captured tensor must keep its memory, its mask and whether it requires a gradient. */
  addTensor(x: Tensor): void {
    this.tensors.push({ x, storage: x.storage, variable: x.variable, invalid: x.invalid, box: x.box });
  }

  /** A place must hold the very same value. */
  addPlace(place: Place, value: unknown): void {
    this.places.push({ place, value });
  }

  /** A place must hold a tree with this signature. Its tensors are inputs of each call. */
  addChanging(place: Place, signature: Key): void {
    this.changingPlaces.push({ place, signature });
  }

  /** Any other test, given the tensors of the call. */
  add(test: (tensors: readonly Tensor[]) => boolean): void {
    this.tests.push(test);
  }

  /** The arguments followed by what the changing places hold, or `null` if the trace does not hold for them. */
  admit(args: Inputs): Inputs | null {
    let isSame = true;
    for (const { place, value } of this.places) {
      if (place.has(value)) continue;
      if (holdsData(value)) this.changing.set(place, true);
      isSame = false;
    }
    if (!isSame) return null;
    for (const { x, storage, variable, invalid, box } of this.tensors) {
      if (x.storage !== storage || x.variable !== variable || x.invalid !== invalid) return null;
      // A closure that held a tensor of one transform holds another in the next.
      if (box && !box.level.isOpen) return null;
    }
    const inputs = this.changingPlaces.length > 0 ? args.extended() : args;
    for (const { place, signature } of this.changingPlaces) {
      const current: Key = [];
      inputs.add(place.get(), current, true);
      if (!sameKey(current, signature)) return null;
    }
    return this.tests.every((test) => test(inputs.tensors)) ? inputs : null;
  }
}
