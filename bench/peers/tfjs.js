// TensorFlow.js on its WebAssembly backend. It has no AdamW, so its training step uses Adam, which is less work.
import * as tf from "@tensorflow/tfjs";
import { version_wasm } from "@tensorflow/tfjs-backend-wasm";
import { serve } from "../serve.js";

await tf.setBackend("wasm");

const reading =
  (f, ...args) =>
  () =>
    tf.tidy(() => f(...args).dataSync()[0]);

const WORKLOADS = {
  matmul: ({ size }) => reading(tf.matMul, tf.randomNormal([size, size]), tf.randomNormal([size, size])),
  chain: ({ size }) =>
    reading((x, y) => x.mul(y).add(x).tanh().mul(y.exp()).sum(), tf.randomNormal([size]), tf.randomNormal([size])),
  softmax: ({ rows, columns }) => reading(tf.softmax, tf.randomNormal([rows, columns])),
  mlp({ batch, width }) {
    const sizes = [784, width, width / 2, 10];
    const layers = sizes
      .slice(1)
      .map((size, i) => [tf.randomNormal([sizes[i], size], 0, 0.05), tf.zeros([size])].map((x) => tf.variable(x)));
    const [x, labels] = [tf.randomNormal([batch, 784]), tf.oneHot(tf.randomUniformInt([batch], 0, 10), 10)];
    const logits = () => layers.reduce((y, [weight, bias], i) => (i > 0 ? y.relu() : y).matMul(weight).add(bias), x);
    const optimizer = tf.train.adam(1e-3);
    return reading(() =>
      optimizer.minimize(() => tf.losses.softmaxCrossEntropy(labels, logits()), true, layers.flat()),
    );
  },
};

await serve(`TensorFlow.js ${version_wasm} on wasm`, (workload, options) => WORKLOADS[workload]?.(options));
