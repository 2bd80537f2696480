// ONNX Runtime on the CPU, with its default settings.
import * as ort from "onnxruntime-node";
import { serve } from "../serve.js";
import { feedsFor, pathOf } from "../vision/exports.js";

await serve(`onnxruntime-node ${ort.env.versions.node}`, async (workload, { model }) => {
  if (workload !== "onnx") return null;
  const session = await ort.InferenceSession.create(pathOf(model));
  const feeds = Object.entries(feedsFor(model)).map(([name, { dtype, data, shape }]) => [
    name,
    new ort.Tensor(dtype, data, shape),
  ]);
  return () => session.run(Object.fromEntries(feeds));
});
