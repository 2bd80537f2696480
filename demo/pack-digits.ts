// Packs enough of MNIST for the demo into one file that a page can fetch quickly.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import * as io from "pullback/io";
import { loadMnist } from "../examples/support/mnist.js";

const folder = new URL("../out/demo-data/", import.meta.url);
// Not named .gz, which some servers would take for a transfer encoding.
const file = new URL("digits.bin", folder);

if (!existsSync(file)) {
  const [[images, labels], [testImages, testLabels]] = [await loadMnist("train"), await loadMnist("t10k")];
  const [training, test] = [":20000", ":1000"];
  const digits = {
    images: images.get(training),
    labels: labels.get(training),
    testImages: testImages.get(test),
    testLabels: testLabels.get(test),
  };
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, gzipSync(io.encode(digits, "safetensors")));
}
