// Wires the three panels of the page.
import * as pb from "pullback";
import { drawCurve } from "./curve.js";
import { drawGraph, evaluate } from "./expression.js";
import { makePad } from "./pad.js";

const element = (id) => document.getElementById(id);
const write = (id, text) => element(id).replaceChildren(text);
const trainer = new Worker(new URL("trainer.js", import.meta.url), { type: "module" });

let run = { losses: [], total: 1248, start: 0 };
let [isTraining, drawing] = [false, null];

function setTraining(value, status) {
  isTraining = value;
  write("train", value ? "Stop" : "Train");
  write("status", status);
}

function showChances(chances) {
  const best = chances?.indexOf(Math.max(...chances));
  write("guess", chances ? `${best}` : "?");
  write("hint", !chances && drawing ? "Train a model first." : "");
  for (const [digit, row] of [...element("chances").children].entries()) {
    row.style.setProperty("--chance", chances?.[digit] ?? 0);
    row.classList.toggle("best", digit === best);
  }
}

const classify = () => drawing && trainer.postMessage({ type: "classify", pixels: drawing });

const REPORTS = {
  started({ total, where }) {
    run = { losses: [], total, start: performance.now(), where };
    write("status", `Training on ${where}`);
    write("accuracy", "–");
  },
  losses({ losses }) {
    run.losses.push(...losses);
    drawCurve(element("curve"), run.losses, run.total);
    write("step", `${run.losses.length}`);
    write("speed", ((1000 * run.losses.length) / (performance.now() - run.start)).toFixed(0));
  },
  accuracy({ accuracy, isFinal }) {
    write("accuracy", `${(100 * accuracy).toFixed(1)}%`);
    if (isFinal) setTraining(false, `Trained on ${run.where}`);
    classify();
  },
  chances: ({ chances }) => showChances(chances),
  failed: ({ message }) => setTraining(false, message),
};
trainer.onmessage = ({ data }) => REPORTS[data.type](data);

element("train").onclick = () => {
  const choice = {
    kind: element("model").value,
    wanted: element("device").value,
    url: new URL("digits.bin", document.baseURI).href,
  };
  trainer.postMessage({ type: isTraining ? "stop" : "train", ...choice });
  setTraining(!isTraining, isTraining ? "Stopped" : "Loading the digits…");
};
drawCurve(element("curve"), [], run.total);

element("chances").append(
  ...Array.from({ length: 10 }, (_, digit) => Object.assign(document.createElement("li"), { textContent: digit })),
);
const clearPad = makePad(element("pad"), (pixels) => {
  drawing = pixels;
  classify();
});
element("clear").onclick = () => {
  clearPad();
  drawing = null;
  showChances(null);
};

function differentiate() {
  const variables = new Map(
    ["x", "y", "w"].map((name) => [name, pb.array(element(name).valueAsNumber, { requiresGrad: true, name })]),
  );
  const shown = (x) => `${Number(x.item().toPrecision(5))}`;
  try {
    const result = evaluate(element("formula").value, variables);
    if (result.requiresGrad) result.backward();
    for (const [name, x] of variables) write(`by-${name}`, shown(x.grad));
    write("value", shown(result));
    write("mistake", "");
    drawGraph(element("graph"), result);
  } catch (error) {
    write("mistake", error.message);
  }
}
element("calculus").oninput = differentiate;
differentiate();
