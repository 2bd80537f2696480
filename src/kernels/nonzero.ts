// The places of the flags that are set. No branch depends on a flag, since it could not be predicted.
import { allocateArray } from "../core/storage.js";
import { allocateView, narrowView, type View } from "../core/view.js";
import { kernelFor } from "../engines/kernel-cache.js";
import { launch, temporary } from "../engines/launch.js";
import type { KernelBuilder } from "../language/builder.js";
import { withTemporaries } from "../memory/ownership.js";
import { repaysKernel } from "./stream/choice.js";

/** The flags that one step takes, where a vector has as many lanes. */
const GROUP = 8;
/** A step loads and stores a whole vector, which may reach this far beyond what it means to. */
const MOST_LANES = 16;

let table: View | undefined;

/** For each pattern of a group's flags, the places of those that are set. */
function placesTable(): View {
  if (table) return table;
  table = allocateView("uint8", [GROUP * 2 ** GROUP + MOST_LANES]);
  const places = table.storage.array as Uint8Array;
  for (let pattern = 0; pattern < 2 ** GROUP; pattern++) {
    for (let bit = 0, next = GROUP * pattern; bit < GROUP; bit++) if ((pattern >> bit) & 1) places[next++] = bit;
  }
  return table;
}

function buildPlaces(k: KernelBuilder): void {
  const [flags, patterns, places] = [k.input("flags", "uint8"), k.input("table", "uint8"), k.output("places", "int32")];
  const found = k.counter(0);
  k.eachVector(k.int("size"), (i, count) => {
    const bits = flags.at(i).loadInts(count).notEqual(0).bits();
    k.if(bits.notEqual(0), () => {
      for (let first = 0; first < k.lanes; first += GROUP) {
        const pattern = bits.shiftRight(first).and(2 ** GROUP - 1);
        places.at(found).store(patterns.at(pattern.mul(GROUP)).loadInts().add(i.add(first).toInts()));
        found.set(found.add(pattern.countBits()));
      }
    });
  });
  k.output("found", "int32").storeInt(found);
}

/** The places of the bools that are set in a row-major vector, found now. */
export function placesOfFlags(flags: View): Int32Array {
  const [size] = flags.shape;
  let result = new Int32Array(0);
  withTemporaries(() => {
    const room = temporary("int32", [1 + size + MOST_LANES]);
    const numbers = room.storage.array as Int32Array;
    if (repaysKernel(size)) {
      const [found, places] = [narrowView(room, 0, 0, 1), narrowView(room, 0, 1, size + MOST_LANES)];
      launch(kernelFor("nonzero", "float32", "", buildPlaces), 1, 0, {
        flags,
        table: placesTable(),
        places,
        found,
        size,
      });
    } else {
      numbers[0] = 0;
      for (let i = 0; i < size; i++) if (flags.storage.array[flags.offset + i]) numbers[++numbers[0]] = i;
    }
    result = allocateArray("int32", numbers[0]) as Int32Array<ArrayBuffer>;
    result.set(numbers.subarray(1, 1 + result.length));
  });
  return result;
}
