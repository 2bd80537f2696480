// Lending real memory to the storages of a graph's inputs and outputs, for one run.
import { DTYPES, type DType } from "../core/dtype.js";
import { type Shape, sizeOf } from "../core/shape.js";
import { checkReadable, type Device, NO_ARRAY, Storage } from "../core/storage.js";
import { type View, wholeView } from "../core/view.js";
import { accelerator, runCall } from "../dispatch/devices.js";
import { copying } from "../formulas/mapping.js";
import { borrow } from "../memory/ownership.js";
import { mapPrimitive } from "../primitives/map.js";
import type { Value } from "./graph.js";

/** Row-major working memory on any device, which lasts until the running call ends. */
export function scratchView(dtype: DType, shape: Shape, device: Device): View {
  const storage = new Storage(dtype, sizeOf(shape), NO_ARRAY, device);
  if (device === "cpu") borrow(storage);
  else borrow(storage, (own) => accelerator().allocate(own));
  return wholeView(storage, shape);
}

/** Copies between views on any device, at once. */
export function copyNow(source: View, target: View): void {
  runCall({ primitive: mapPrimitive, params: copying(source.dtype), inputs: [source], outputs: [target] });
}

function hasSameSteps(real: View, { shape, steps }: Value): boolean {
  return real.steps === steps || steps.every((step, axis) => step === real.steps[axis] || shape[axis] <= 1);
}

/** Whether the storage of a value can lie in that of a view, so that the two are the same elements. */
function liesIn(value: Value, real: View): boolean {
  const shift = real.offset - value.offset;
  const fits = shift >= 0 && shift + value.storage.size <= real.storage.size;
  return (
    fits && real.storage.handle?.part(real.storage, shift, value.storage.size) !== null && hasSameSteps(real, value)
  );
}

/** An input or output of a graph, and the memory that it has been lent. */
export class Binding {
  /** The view that it stands for, if that has another layout and so was copied. */
  private original: View | null = null;
  private lender: Storage | null = null;
  private shiftBytes = 0;

  constructor(
    /** The place among the operands of a run. */
    readonly index: number,
    private readonly value: Value,
    private readonly isRead: boolean,
    private readonly isWritten: boolean,
  ) {}

  bind(real: View): void {
    const { value } = this;
    if (real.storage.device === "cpu" && !real.storage.isReadable) checkReadable("compile", real.storage);
    if (liesIn(value, real)) {
      this.lend(real.storage, real.offset - value.offset);
      return;
    }
    const { dtype, size, device } = value.storage;
    this.lend(scratchView(dtype, [size], device).storage, 0);
    this.original = real;
    if (this.isRead) copyNow(real, value);
  }

  unbind(): void {
    const { value, original, lender } = this;
    const { storage } = value;
    // Finding an address takes a native call, so the lender keeps it for the next run.
    if (lender && storage.address) lender.address = storage.address - this.shiftBytes;
    if (original && this.isWritten) copyNow(value, original);
    this.original = null;
    this.lender = null;
    storage.array = NO_ARRAY;
    storage.handle = null;
    storage.address = 0;
  }

  private lend(lender: Storage, shift: number): void {
    const { storage } = this.value;
    const { width, itemsize } = DTYPES[storage.dtype];
    this.lender = lender;
    this.shiftBytes = shift * itemsize;
    const isAll = shift === 0 || lender.device !== "cpu";
    storage.array = isAll ? lender.array : lender.array.subarray(shift * width, (shift + storage.size) * width);
    storage.handle = lender.handle?.part(lender, shift, storage.size) ?? null;
    storage.address = lender.address && lender.address + this.shiftBytes;
  }
}
