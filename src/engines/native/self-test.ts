// Machine code runs on more kinds of machine than can be tested, so an engine is tried before it is trusted.
import { Storage } from "../../core/storage.js";
import { type View, wholeView } from "../../core/view.js";
import { KernelBuilder } from "../../language/builder.js";
import type { Engine, Kernel } from "../engine.js";

/** Odd, so that each row ends inside a vector. */
const ROW = 19;
const ROWS = 2;
const FACTOR = 3;

const viewOf = (array: Float32Array): View => wholeView(new Storage("float32", array.length, array), [array.length]);

/** Throws unless a small kernel with blocks, a loop, a partial vector and each kind of argument gives the right result. */
export function selfTest(engine: Engine): void {
  const k = new KernelBuilder(engine.target, "float32");
  const start = k.block().mul(k.int("row"));
  const [x, y, factor] = [k.input("x").at(start), k.output("y").at(start), k.number("factor")];
  k.eachVector(k.int("row"), (i, count) => y.at(i).store(x.at(i).load(count).mulAdd(factor, 1), count));
  const source = k.finish("selfTest");
  const kernel: Kernel = { ...source, code: engine.translate(source) };

  const given = Float32Array.from({ length: ROWS * ROW }, (_, i) => i);
  const result = new Float32Array(given.length + 1);
  const named: Record<string, View | number> = { row: ROW, factor: FACTOR, x: viewOf(given), y: viewOf(result) };
  engine.run({ kernel, blocks: ROWS, parallel: false, args: kernel.parameters.map(({ name }) => named[name]) }, 1);
  engine.forget(kernel);
  const wrong = result.findIndex((value, i) => value !== (i < given.length ? FACTOR * i + 1 : 0));
  if (wrong >= 0) throw new Error(`it failed its self-test, with ${result[wrong]} in element ${wrong}`);
}
