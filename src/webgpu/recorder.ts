// What kernels are written against. A kernel touches no device: it lists dispatches, which are kept and run many times.
import type { DType } from "../core/dtype.js";
import { type Shape, sizeOf } from "../core/shape.js";
import { NO_ARRAY, Storage } from "../core/storage.js";
import { type View, wholeView } from "../core/view.js";
import type { Abilities } from "./abilities.js";
import type { IndexFaults } from "./index-faults.js";
import { Shader, type Source } from "./wgsl/shader.js";

/** The threads of a workgroup, in kernels whose threads work alone. */
const GROUP_THREADS = 128;

/** A shader, and how many workgroups run it. */
export interface Dispatch extends Source {
  readonly groups: number;
}

/** Collects the dispatches of one call. */
export class Recorder {
  readonly dispatches: Dispatch[] = [];

  constructor(
    readonly abilities: Abilities,
    readonly faults: IndexFaults,
  ) {}

  /** Row-major working memory, which lasts until the call ends. */
  temporary(dtype: DType, shape: Shape): View {
    return wholeView(new Storage(dtype, sizeOf(shape), NO_ARRAY, "webgpu"), shape);
  }

  /** Runs the statements that `write` gives. They see `group`, which counts workgroups, and `thread`. */
  launch(groups: number, threads: number, write: (shader: Shader) => string): void {
    if (groups === 0) return;
    const shader = new Shader(this.abilities, threads);
    const body = `if (group >= ${shader.int(groups)}) { return; }\n${write(shader)}`;
    this.dispatches.push({ ...shader.finish(body), groups });
  }

  /** Runs statements for each index of a shape. */
  forEach(shape: Shape, write: (shader: Shader, indices: string[]) => string): void {
    const count = sizeOf(shape);
    this.launch(Math.ceil(count / GROUP_THREADS), GROUP_THREADS, (shader) => {
      const [indices, unravelling] = shader.unravel("id", shape, "i");
      return `let id = group * ${GROUP_THREADS} + thread;
        if (id >= ${shader.int(count)}) { return; }
        ${unravelling}
        ${write(shader, indices)}`;
    });
  }
}
