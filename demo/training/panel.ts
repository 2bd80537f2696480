// The panel that trains. Each choice of model and device has its own run, and only the chosen one trains and shows.
import { find, onPress, onResize, write } from "../dom.js";
import { drawCurve } from "./curve.js";
import { type Classifier, Run } from "./run.js";
import type { Choice } from "./trainer.js";

function statusOf({ failure, plan, losses, isWanted, isWorking, isOver }: Run): string {
  if (failure) return failure;
  if (isWanted) return plan ? `Training on ${plan.where}` : "Loading the digits…";
  if (losses.length === 0) return "Ready";
  if (isWorking) return "Stopping…";
  return isOver ? `Trained on ${plan?.where}` : "Stopped. Train goes on from here.";
}

/** Starts the panel. `onModel` is given the classifier of the run that shows, whenever that may have changed. */
export function startTraining({ onModel, onStart }: { onModel(classifier: Classifier | null): void; onStart(): void }) {
  const [model, device] = [find("model", HTMLSelectElement), find("device", HTMLSelectElement)];
  const [button, curve] = [find("train", HTMLButtonElement), find("curve", SVGSVGElement)];
  const runs = new Map<string, Run>();

  /** The run for the present choice: a new one if there is none, or if the old one is to be replaced. */
  function chosenRun(replaced?: Run): Run {
    const choice: Choice = {
      kind: model.value === "cnn" ? "cnn" : "mlp",
      device: device.value === "cpu" ? "cpu" : "webgpu",
    };
    const key = JSON.stringify(choice);
    replaced?.close();
    const chosen = (!replaced && runs.get(key)) || new Run(choice, render);
    runs.set(key, chosen);
    return chosen;
  }
  let run = chosenRun();

  function render(): void {
    const { losses, seconds, test } = run;
    write("train", run.isWanted ? "Stop" : run.isOver && !run.failure ? "Train anew" : "Train");
    write("status", statusOf(run));
    find("status", HTMLElement).classList.toggle("mistake", run.failure !== null);
    write("step", `${losses.length}`);
    write("speed", seconds > 0 ? `${Number((losses.length / seconds).toPrecision(3))}` : "–");
    write("accuracy", test ? `${(100 * test.accuracy).toFixed(1)}%` : "–");
    drawCurve(curve, losses, run.plan?.total);
    onModel(test?.classifier ?? null);
  }

  onPress(button, () => {
    if (run.isWanted) return run.stop();
    if (run.isOver) run = chosenRun(run);
    onStart();
    run.start();
  });
  model.onchange = device.onchange = () => {
    const [previous, wasTraining] = [run, run.isWanted];
    run = chosenRun();
    previous.stop();
    if (wasTraining) run.start();
  };
  onResize(curve, render);
  render();
  return { stop: () => run.stop() };
}
