// Starts the panels. Each keeps its state in one place, and draws all that it shows from that state.
import { startBenchmark } from "./benchmark/panel.js";
import { startCalculus } from "./calculus/panel.js";
import { startDrawing } from "./drawing/panel.js";
import { startTraining } from "./training/panel.js";

const drawing = startDrawing();
// Training and the benchmark would slow each other, so starting either stops the other.
const training = startTraining({ onModel: drawing.useClassifier, onStart: () => benchmark.stop() });
const benchmark = startBenchmark({ onStart: training.stop });
startCalculus();
