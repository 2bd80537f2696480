// The memory of the values that a loop hands from one pass to the next.
import type { View } from "../../core/view.js";
import { copyNow, scratchView } from "../binding.js";
import type { Graph } from "../graph.js";
import { falsifiedHistory } from "../replay.js";

const scratchLike = ({ dtype, shape, storage }: View): View => scratchView(dtype, shape, storage.device);

/** Two sets of views, which take turns as a body's inputs and its outputs. The caller's own are never written. */
export class Carry {
  current: readonly View[];
  next: readonly View[];

  constructor(initial: readonly View[]) {
    [this.current, this.next] = [initial.map(scratchLike), initial.map(scratchLike)];
    for (const [i, view] of initial.entries()) copyNow(view, this.current[i]);
  }

  /** Makes the outputs of a pass the inputs of the next. */
  advance(): void {
    [this.current, this.next] = [this.next, this.current];
  }

  /** Copies the values to where the loop gives them. */
  finish(outputs: readonly View[]): void {
    for (const [i, view] of this.current.entries()) copyNow(view, outputs[i]);
  }
}

/** Throws if a body writes in place to a carried value that has a derivative. */
export function refuseWrittenCarry(body: Graph, carried: number, varies: readonly boolean[]): void {
  const written = body.overwrites.find((i) => i < carried && varies[i]);
  if (written !== undefined) throw falsifiedHistory(body.inputs[written]);
}
