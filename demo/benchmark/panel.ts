// The panel that times the benchmark's workloads on the visitor's own processor and GPU.
import type * as pb from "pullback";
import type { CoreWorkload } from "../../bench/core-workloads.js";
import { SIZES } from "../../bench/sizes.js";
import { find, html, onPress, write } from "../dom.js";
import { messageOf, Remote } from "../remote.js";
import type { Timer } from "./timer.js";

const { matmul, chain, softmax, mlp, cnn, gpt } = SIZES;
const ROWS: [CoreWorkload, string][] = [
  ["matmul", `Multiply matrices of ${matmul.size} × ${matmul.size}`],
  ["chain", `Five elementwise ops and a sum, on ${chain.size.toLocaleString("en")} numbers`],
  ["softmax", `Softmax of ${softmax.rows} × ${softmax.columns}`],
  ["mlp", `Train two hidden layers on ${mlp.batch} images`],
  ["cnn", `Train a convolutional net on ${cnn.batch} images`],
  ["gpt", `Train a GPT of ${gpt.layers} layers on ${gpt.batch} sequences`],
];
const DEVICES: pb.Device[] = ["cpu", "webgpu"];

/** One pass over all workloads. It has a worker of its own, which a stop ends even in the middle of a run. */
class Pass {
  readonly cells = new Map<string, string>();
  readonly notes = new Map<pb.Device, string>();
  isRunning = true;
  readonly #timer = new Remote<Timer>(new Worker(new URL("timer.ts", import.meta.url), { type: "module" }));

  async measure(onChange: () => void): Promise<void> {
    for (const device of DEVICES) {
      await this.#measureOn(device, onChange).catch(
        (error) => this.isRunning && this.notes.set(device, messageOf(error)),
      );
    }
    this.stop();
    onChange();
  }

  stop(): void {
    this.isRunning = false;
    this.#timer.close();
  }

  async #measureOn(device: pb.Device, onChange: () => void): Promise<void> {
    this.notes.set(device, await this.#timer.call("startDevice", device));
    for (const [name] of ROWS) {
      const key = `${name} ${device}`;
      this.cells.set(key, "…");
      onChange();
      const milliseconds = await this.#timer.call("time", name, device).finally(() => this.cells.delete(key));
      this.cells.set(key, `${Number(milliseconds.toPrecision(3))} ms`);
    }
  }
}

/** Starts the panel. */
export function startBenchmark({ onStart }: { onStart(): void }) {
  let pass: Pass | undefined;

  function render(): void {
    write("measure", pass?.isRunning ? "Stop" : "Measure");
    for (const device of DEVICES) write(`${device}-note`, pass?.notes.get(device) ?? "");
    const rows = ROWS.map(([name, label]) => {
      const cells = DEVICES.map((device) => html("td", pass?.cells.get(`${name} ${device}`) ?? "–"));
      return html("tr", Object.assign(html("th", label), { scope: "row" }), ...cells);
    });
    find("timings", HTMLElement).replaceChildren(...rows);
  }

  onPress(find("measure", HTMLButtonElement), () => {
    if (pass?.isRunning) pass.stop();
    else {
      onStart();
      pass = new Pass();
      pass.measure(render);
    }
    render();
  });
  render();
  return { stop: () => pass?.stop() };
}
