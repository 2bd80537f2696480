// The benchmark's models in jax-js. Its functions consume their arguments, so each further use takes a `ref`.
import { jit, lax, nn, numpy as np, random, tree, valueAndGrad } from "@jax-js/jax";
import { DECODED_LENGTH, PROMPT_LENGTH, SIZES } from "../llm/sizes.js";

let seed = 0;
/** A random operand. */
export const normal = (...shape) => random.normal(random.key(seed++), shape);

const whole = (count, below) => np.array(Int32Array.from({ length: count }, (_, i) => i % below));
const dense = (inputs, outputs) => [normal(inputs, outputs).mul(0.05), np.zeros([outputs])];
const linear = (x, [weight, bias]) => np.dot(x, weight).add(bias);

/** Steps of AdamW on the cross-entropy of `logitsOf(params, x)`. */
function training(params, logitsOf, x, targets) {
  const [leaves, structure] = tree.flatten(params);
  const lossOf = (weights, x, targets) =>
    nn
      .logSoftmax(logitsOf(tree.unflatten(structure, weights), x))
      .mul(targets)
      .sum(-1)
      .mean()
      .neg();
  const step = jit(([weights, means, squares], x, targets, rate) => {
    const [loss, slopes] = valueAndGrad(lossOf)(tree.ref(weights), x, targets);
    const nextMeans = means.map((mean, i) => mean.mul(0.9).add(slopes[i].ref.mul(0.1)));
    const nextSquares = squares.map((square, i) => square.mul(0.999).add(np.square(slopes[i]).mul(0.001)));
    const moves = weights.map((_, i) => nextMeans[i].ref.mul(rate.ref).div(np.sqrt(nextSquares[i].ref).add(1e-8)));
    rate.dispose();
    return [loss, [weights.map((weight, i) => weight.mul(1 - 1e-5).sub(moves[i])), nextMeans, nextSquares]];
  });
  let [state, count] = [[leaves, ...[0, 1].map(() => leaves.map(({ shape }) => np.zeros(shape)))], 0];
  return () => {
    count++;
    const rate = np.array((1e-3 * Math.sqrt(1 - 0.999 ** count)) / (1 - 0.9 ** count));
    const [loss, next] = step(state, x.ref, targets.ref, rate);
    state = next;
    return loss.data();
  };
}

function mlp({ batch, width }) {
  const params = [dense(784, width), dense(width, width / 2), dense(width / 2, 10)];
  const logitsOf = (layers, x) => layers.reduce((y, layer, i) => linear(i > 0 ? nn.relu(y) : y, layer), x);
  return training(params, logitsOf, normal(batch, 784), nn.oneHot(whole(batch, 10), 10));
}

function cnn({ batch, channels }) {
  const filters = (inputs, outputs) => [normal(outputs, inputs, 3, 3).mul(0.05), np.zeros([outputs, 1, 1])];
  const stage = (x, [weight, bias]) =>
    lax.reduceWindow(nn.relu(lax.conv(x, weight, [1, 1], "VALID").add(bias)), np.max, [2, 2], [2, 2]);
  const logitsOf = ([first, second, last], x) => linear(stage(stage(x, first), second).reshape([batch, -1]), last);
  const params = [filters(1, channels), filters(channels, 2 * channels), dense(50 * channels, 10)];
  return training(params, logitsOf, normal(batch, 1, 28, 28), nn.oneHot(whole(batch, 10), 10));
}

function gpt({ batch, width, layers }) {
  const [context, vocabulary, heads] = [64, 65, 4];
  const affine = () => [np.ones([width]), np.zeros([width])];
  const layerNorm = (x, [weight, bias]) => nn.standardize(x, -1).mul(weight).add(bias);
  const block = (x, [firstNorm, qkv, out, secondNorm, up, down]) => {
    const parts = np.split(linear(layerNorm(x.ref, firstNorm), qkv), 3, -1);
    const [q, k, v] = parts.map((part) => part.reshape([batch, context, heads, -1]));
    const y = x.add(linear(nn.dotProductAttention(q, k, v, { isCausal: true }).reshape([batch, context, width]), out));
    return y.ref.add(linear(nn.gelu(linear(layerNorm(y, secondNorm), up), { approximate: false }), down));
  };
  const logitsOf = ([tokens, places, blocks, norm], ids) =>
    np.dot(layerNorm(blocks.reduce(block, np.take(tokens.ref, ids, 0).add(places)), norm), tokens.transpose());
  const blocks = Array.from({ length: layers }, () => [
    ...[affine(), dense(width, 3 * width), dense(width, width)],
    ...[affine(), dense(width, 4 * width), dense(4 * width, width)],
  ]);
  const params = [normal(vocabulary, width).mul(0.02), normal(context, width).mul(0.02), blocks, affine()];
  const ids = whole(batch * context, vocabulary).reshape([batch, context]);
  return training(params, logitsOf, ids.ref, nn.oneHot(ids, vocabulary));
}

/** It has no bfloat16, no quantized weights and no writes in place: each step gives a new cache. */
function decode({ dtype }) {
  if (dtype !== "float32") return undefined;
  const { layers, width, heads, keyHeads, hidden, vocabulary, slots } = SIZES;
  const headWidth = width / heads;
  const matrix = (...shape) => normal(...shape).mul(0.02);
  const rmsNorm = (x, weight) => x.ref.div(np.sqrt(np.square(x).mean().add(1e-5))).mul(weight);
  const predict = jit(([table, angles, blocks, norm], caches, id, position) => {
    const angle = angles.slice(position.ref);
    const rotate = (x) => {
      const [first, second] = np.split(x.ref, 2, -1);
      return x.mul(np.cos(angle.ref)).add(np.concatenate([second.neg(), first], -1).mul(np.sin(angle.ref)));
    };
    const isHere = np.arange(slots).equal(position.ref).reshape([slots, 1, 1]);
    const mask = np.arange(slots).lessEqual(position).reshape([1, 1, 1, slots]);
    let x = table.ref.slice(id);
    const next = blocks.map(([firstNorm, query, key, value, output, secondNorm, gate, up, down], i) => {
      const normed = rmsNorm(x.ref, firstNorm);
      const [q, k, v] = [query, key, value].map((weight) => np.dot(normed.ref, weight).reshape([1, -1, headWidth]));
      const cache = [rotate(k), v].map((entry, j) => np.where(isHere.ref, entry, caches[i][j]));
      const attended = nn.dotProductAttention(rotate(q), ...tree.ref(cache), { mask: mask.ref });
      x = x.add(np.dot(attended.reshape([1, width]), output));
      const z = rmsNorm(x.ref, secondNorm);
      x = x.add(np.dot(nn.silu(np.dot(z.ref, gate)).mul(np.dot(z, up)), down));
      normed.dispose();
      return cache;
    });
    tree.dispose([angle, isHere, mask]);
    return [np.argmax(np.dot(rmsNorm(x, norm), table.transpose()), -1), next];
  });
  const blocks = Array.from({ length: layers }, () => [
    np.ones([width]),
    ...[heads, keyHeads, keyHeads, heads].map((count) => matrix(width, count * headWidth)),
    np.ones([width]),
    ...[matrix(width, hidden), matrix(width, hidden), matrix(hidden, width)],
  ]);
  const params = [matrix(vocabulary, width), normal(slots, headWidth), blocks, np.ones([width])];
  let caches = blocks.map(() => [0, 1].map(() => np.zeros([slots, keyHeads, headWidth])));
  let [token, count] = [whole(1, 1), 0];
  return () => {
    const position = np.array(Int32Array.of(PROMPT_LENGTH + (count++ % DECODED_LENGTH)));
    [token, caches] = predict(tree.ref(params), caches, token, position);
    return token.ref.data();
  };
}

/** By name. Each returns a function that does one run. */
export const MODELS = { mlp, cnn, gpt, decode };
