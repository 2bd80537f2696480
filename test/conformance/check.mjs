// Checks conformance cases, in Node or in a page. A case is a line of JSON with inputs, an expression and its result.
import * as pb from "pullback";
import * as distributions from "pullback/distributions";
import * as fft from "pullback/fft";
import * as io from "pullback/io";
import * as linalg from "pullback/linalg";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";

const modules = { pb, nn, optim, linalg, fft, io, distributions };
const FAILURES_SHOWN = 20;
const GPU_DTYPES = ["float32", "int32", "bool"];
const GPU_TOLERANCE = 1e-3; // WGSL promises only about 11 bits for its trigonometric functions.
/** The default for both rtol and atol. Other dtypes must match exactly. */
const TOLERANCE = {
  float16: 4e-3,
  bfloat16: 3e-2,
  float32: 1e-5,
  complex64: 1e-5,
  float64: 1e-10,
  complex128: 1e-10,
};

/** Where inputs are put, if not on the CPU. */
let device;

// ---- Building inputs

const isComplex = (dtype) => dtype.startsWith("complex");
const product = (shape) => shape.reduce((a, b) => a * b, 1);
const parseValue = (dtype) => (dtype === "int64" ? BigInt : Number);

function makeTensor({ dtype, shape, data, mask, requiresGrad }) {
  let tensor;
  if (isComplex(dtype)) {
    const real = dtype === "complex64" ? "float32" : "float64";
    const part = (k) => makeTensor({ dtype: real, shape, data: data.filter((_, i) => i % 2 === k) });
    tensor = pb.complex(part(0), part(1));
  } else {
    const values = data.map(dtype === "bool" ? Boolean : parseValue(dtype));
    tensor = pb.array(values, { dtype, shape, ...(device && { device }) });
  }
  if (mask) tensor.mask = makeTensor({ dtype: "bool", shape, data: mask });
  if (requiresGrad) tensor.requiresGrad = true;
  return tensor;
}

/** A layout says where each entry sits in a stored tensor, and how to view that tensor in the right shape. */
const contiguous = (shape) => ({ shape, position: (i) => i, view: (stored) => stored });

/** By turns: every other entry; transposed; transposed and every other entry backward. */
function strided(shape, turn) {
  if (shape.length === 0) return { shape: [3], position: () => 1, view: (stored) => stored.get(1) };
  const step = [2, shape.length > 1 ? 1 : -1, -2][turn % 3];
  const transposed = step !== 2;
  const storedShape = transposed ? shape.toReversed() : [...shape];
  storedShape.push(storedShape.pop() * Math.abs(step));
  const start = step > 0 ? step - 1 : storedShape.at(-1) - 1;
  return {
    shape: storedShape,
    position(i) {
      const index = shape.map((n, axis) => Math.floor(i / product(shape.slice(axis + 1))) % n);
      if (transposed) index.reverse();
      index.push(start + step * index.pop());
      return index.reduce((flat, k, axis) => flat * storedShape[axis] + k, 0);
    },
    view(stored) {
      const sliced = stored.get("...", step > 0 ? `${start}::${step}` : `::${step}`);
      return transposed ? sliced.T : sliced;
    },
  };
}

/** The same tensor as `layout` stores it, with `filler` in the gaps. */
function spread(spec, layout, filler) {
  const place = (values, width, gap) => {
    const stored = Array(product(layout.shape) * width).fill(gap);
    for (const [i, value] of values.entries()) {
      stored[layout.position(Math.floor(i / width)) * width + (i % width)] = value;
    }
    return stored;
  };
  const data = place(spec.data, isComplex(spec.dtype) ? 2 : 1, filler);
  return { ...spec, shape: layout.shape, data, mask: spec.mask && place(spec.mask, 1, 0) };
}

function makeInput(spec, makeLayout, turn) {
  if ("base64" in spec) {
    const offset = makeLayout === contiguous ? 0 : 3;
    const bytes = Uint8Array.from(atob(spec.base64), (letter) => letter.charCodeAt(0));
    const buffer = new Uint8Array(bytes.length + 2 * offset);
    buffer.set(bytes, offset);
    return { value: buffer.subarray(offset, offset + bytes.length) };
  }
  const layout = makeLayout(spec.shape, turn);
  const leaf = makeTensor(spread(spec, layout, spec.dtype in TOLERANCE ? NaN : 99));
  return { value: layout.view(leaf), leaf, layout };
}

// ---- Checking results

class Mismatch extends Error {}

/** A value as text, with long lists cut short. */
function show(value) {
  if (value instanceof pb.Tensor) return String(value);
  const brief = (_, part) => {
    if (Array.isArray(part)) return part.slice(0, 12);
    return typeof part === "bigint" || (typeof part === "number" && !Number.isFinite(part)) ? String(part) : part;
  };
  return JSON.stringify(value, brief);
}

/** Whether two pieces of plain data are the same, down to the signs of zeros and the classes of arrays. */
function areEqual(a, b) {
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return Object.is(a, b);
  const isAlike = Object.getPrototypeOf(a) === Object.getPrototypeOf(b) && Object.keys(a).length === Object.keys(b).length;
  return isAlike && Object.keys(a).every((key) => key in b && areEqual(a[key], b[key]));
}

function mismatch(what, expected, actual) {
  return new Mismatch(`${what}\n  expected: ${expected}\n  actual:   ${actual}`);
}

function checkEqual(what, expected, actual) {
  if (!areEqual(expected, actual)) throw mismatch(what, show(expected), show(actual));
}

async function readValues(tensor) {
  const local = device ? await tensor.read() : tensor;
  const readable = local.dtype.endsWith("float16") ? local.astype("float32") : local;
  return Array.from(readable.data, parseValue(tensor.dtype));
}

function closeness(dtype, testCase) {
  if (!(dtype in TOLERANCE)) return (expected, actual) => expected === actual;
  const [rtol, atol] = [testCase.rtol, testCase.atol].map((given) =>
    Math.max(given ?? TOLERANCE[dtype], device ? GPU_TOLERANCE : 0),
  );
  return (expected, actual) =>
    Number.isFinite(expected)
      ? Math.abs(actual - expected) <= atol + rtol * Math.abs(expected)
      : Object.is(expected, actual);
}

/** Under `spec.mask` a result may hold anything, while a gradient must hold exactly zero. */
async function checkTensor(what, spec, tensor, testCase, isGradient = false) {
  if (!(tensor instanceof pb.Tensor)) throw mismatch(what, "a Tensor", show(tensor));
  checkEqual(`${what}: shape`, spec.shape, [...tensor.shape]);
  checkEqual(`${what}: dtype`, spec.dtype, tensor.dtype);
  if (!isGradient) {
    const allValid = Array(product(spec.shape)).fill(0);
    if (tensor.mask) checkEqual(`${what}: mask's shape`, spec.shape, [...tensor.mask.shape]);
    checkEqual(`${what}: mask`, spec.mask ?? allValid, tensor.mask ? await readValues(tensor.mask) : allValid);
  }
  const single = spec.dtype === "float32" || spec.dtype === "complex64";
  const expected = spec.data.map(single ? Math.fround : parseValue(spec.dtype));
  const actual = await readValues(tensor);
  checkEqual(`${what}: length of data`, expected.length, actual.length);
  const isClose = closeness(spec.dtype, testCase);
  const width = isComplex(spec.dtype) ? 2 : 1;
  const wrong = expected.findIndex((value, i) =>
    spec.mask?.[Math.floor(i / width)] ? isGradient && actual[i] !== 0 : !isClose(value, actual[i]),
  );
  if (wrong < 0) return;
  const [want, got] = [expected, actual].map((values) => `${values[wrong]} in ${show(values)}`);
  throw mismatch(`${what}: data[${wrong}]`, want, got);
}

async function checkResult(what, expected, actual, testCase) {
  if (Array.isArray(expected)) {
    if (!Array.isArray(actual) || actual.length !== expected.length) {
      throw mismatch(what, `an array of ${expected.length}`, show(actual));
    }
    for (const [i, part] of expected.entries()) await checkResult(`${what}[${i}]`, part, actual[i], testCase);
  } else if ("value" in expected) {
    checkEqual(what, expected.value, actual);
  } else {
    await checkTensor(what, expected, actual, testCase);
  }
}

function checkThrows(evaluate) {
  let result;
  try {
    result = evaluate();
  } catch (error) {
    if (pb.TensorError && error instanceof pb.TensorError) return;
    throw mismatch("wrong kind of error", "a pb.TensorError", error);
  }
  throw mismatch("nothing was thrown", "a pb.TensorError", show(result));
}

// ---- Running

async function runOnce(testCase, makeLayout) {
  let turn = new TextEncoder().encode(testCase.id).reduce((a, b) => a + b);
  const scope = { ...modules };
  const inputs = {};
  for (const [name, spec] of Object.entries(testCase.inputs)) {
    inputs[name] = makeInput(spec, makeLayout, turn++);
    scope[name] = inputs[name].value;
  }
  const compiled = new Function(...Object.keys(scope), `"use strict"; return (${testCase.code});`);
  const evaluate = () => compiled(...Object.values(scope));
  if (testCase.expect === "throws") return checkThrows(evaluate);

  const result = evaluate();
  await checkResult("result", testCase.expect, result, testCase);
  if (!testCase.grads) return;
  result.backward(makeInput(testCase.cotangent, makeLayout, turn).value);
  for (const [name, spec] of Object.entries(testCase.grads)) {
    const { leaf, layout } = inputs[name];
    const expected = spread({ ...spec, mask: testCase.inputs[name].mask }, layout, 0);
    await checkTensor(`gradient of ${name}`, expected, leaf.grad, testCase, true);
  }
}

/** A report of the failure, or null if the case passes in both layouts. */
async function runCase(testCase, verbose) {
  for (const makeLayout of [contiguous, strided]) {
    try {
      await runOnce(testCase, makeLayout);
    } catch (error) {
      const thrown = verbose ? (error?.stack ?? error) : error;
      const problem = error instanceof Mismatch ? error : mismatch("threw", show(testCase.expect), thrown);
      return `FAIL ${testCase.id} (${makeLayout.name} inputs)\n  ${testCase.code}\n  ${problem.message}\n`;
    }
  }
  return null;
}

function suitsGpu({ inputs, expect, cpuOnly }) {
  const specs = [...Object.values(inputs), ...(expect === "throws" ? [] : [expect].flat(Infinity))];
  const fits = (spec) => "value" in spec || (GPU_DTYPES.includes(spec.dtype) && !spec.mask);
  return !cpuOnly && Object.keys(inputs).length > 0 && specs.every(fits);
}

/**
 * Runs groups of cases, given as the texts of their files by name, and gives a summary whose last line has the totals.
 * Failures go to `log` as they are found.
 */
export async function conform(groups, { log, verbose, ...options }) {
  ({ device } = options);
  if (device) await pb.useWebGpu({ optionalFeatures: !options.plain });
  const total = { passed: 0, failed: 0, leftOut: 0 };
  const summary = [];
  for (const [group, text] of Object.entries(groups)) {
    const all = text.trim().split("\n").map((line) => JSON.parse(line));
    const cases = device ? all.filter(suitsGpu) : all;
    let failed = 0;
    for (const testCase of cases) {
      if (verbose) log(testCase.id); // Printed first, so that a crash or a hang names its case.
      const report = await runCase(testCase, verbose);
      if (!report) continue;
      failed++;
      if (++total.failed <= FAILURES_SHOWN || verbose) log(report);
    }
    const [passed, leftOut] = [cases.length - failed, all.length - cases.length];
    total.passed += passed;
    total.leftOut += leftOut;
    summary.push(`${group}: ${passed} of ${cases.length}${device ? ` (${leftOut} left out)` : ""}`);
  }
  if (device) summary.push(`${total.leftOut} left out as unsuited to ${device}`);
  const { engine, threads } = pb.info();
  summary.push(`engine: ${engine}, threads: ${threads}`, `${total.passed} passed, ${total.failed} failed`);
  return { summary: summary.join("\n"), hasPassed: total.passed > 0 && total.failed === 0 };
}
