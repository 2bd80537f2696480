import { cpSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./system.js";

/** Puts the files that the package ships, and some dependencies, into a folder's node_modules. It needs no network. */
export function installPacked(folder: string, dependencies: readonly string[]): void {
  const modules = join(folder, "node_modules");
  mkdirSync(modules);
  const { files } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  for (const name of [...files, "package.json"]) cpSync(join(ROOT, name), join(modules, "pullback", name), { recursive: true });
  for (const name of dependencies) {
    if (existsSync(join(ROOT, "node_modules", name))) cpSync(join(ROOT, "node_modules", name), join(modules, name), { recursive: true });
  }
}

/** A module with a function `train`, which fits a small net and says on which engine. */
export const TRAINING = `import * as pb from "pullback"; import * as nn from "pullback/nn"; import * as optim from "pullback/optim";
function train() {
  pb.manualSeed(0);
  const [model, x] = [new nn.Sequential(new nn.Linear(32, 128), new nn.ReLU(), new nn.Linear(128, 32)), pb.randn([128, 32])];
  const optimizer = new optim.Adam(model.parameters(), { lr: 0.02 });
  const step = () => { optimizer.zeroGrad(); const loss = nn.crossEntropy(model.forward(x), x.argmax(1)); loss.backward(); optimizer.step(); return loss; };
  const losses = [step, pb.compile(step)].flatMap((f) => Array.from({ length: 10 }, () => f().item()));
  return (losses.at(-1) < losses[0] / 10 ? "learned on " : "did not learn on ") + pb.info().engine;
}`;
