// A row states an op and the shapes of its inputs. The harness adds engines, strided inputs, finite differences in both
// modes and to second order, vmap against a loop, and compiled against eager.
import * as pb from "pullback";
import { describe, expect, test } from "vitest";
import { assertClose, ENGINES, numbersOf, scrambled } from "../support/tensors.js";

export interface Row {
  readonly op: (...inputs: pb.Tensor[]) => pb.Tensor;
  readonly shapes: readonly (readonly number[])[];
  /** The same in plain JavaScript, from nested arrays. Ops without one have PyTorch's values in the conformance cases. */
  readonly reference?: (...inputs: any[]) => unknown;
  /** Where inputs are drawn from; -1.5 to 1.5 by default. */
  readonly range?: readonly [number, number];
  /** Shapes that fill several vectors and blocks, for comparing the engines. */
  readonly large?: readonly (readonly (readonly number[])[])[];
}

function draw({ range: [low, high] = [-1.5, 1.5] }: Row, shapes: Row["shapes"]): pb.Tensor[] {
  return shapes.map((shape) =>
    pb
      .rand(shape, { dtype: "float64" })
      .mul(high - low)
      .add(low),
  );
}

/** A real number that depends on every entry, and whose second derivatives are not zero. */
const summary = (y: pb.Tensor) =>
  (y.dtype.startsWith("complex") ? y.real().add(y.imag().mul(0.7)) : y).flatten().add(pb.arange(y.size)).sin().sum();

/** The result, and the gradients that `backward` finds. */
function withGradients(op: Row["op"], inputs: pb.Tensor[]): pb.Tensor[] {
  const leaves = inputs.map((x) => Object.assign(x.get("..."), { requiresGrad: true }));
  const y = op(...leaves);
  if (!y.requiresGrad) return [y];
  y.backward(pb.arange(y.size).mod(5).sub(1.5).reshape(y.shape));
  return [y, ...leaves.map((x) => x.grad!)];
}

function checkAgainstJs(row: Row, inputs: pb.Tensor[]): void {
  pb.configure({ engine: "js" });
  const singles = inputs.map((x) => x.astype("float32"));
  const expected = withGradients(
    row.op,
    singles.map((x) => x.astype("float64")),
  );
  const scales = expected.map((x) => numbersOf(x).reduce((most, value) => Math.max(most, Math.abs(value) || 0), 1));
  for (const engine of ENGINES) {
    pb.configure({ engine });
    const variants: [string, Row["op"], pb.Tensor[], number][] = [
      ["float32", row.op, singles, 1e-5],
      ["strided", row.op, singles.map((x) => scrambled(x.astype("float64"))), 1e-10],
      ["compiled", pb.compile(row.op), singles, 1e-5],
    ];
    for (const [name, op, own, tolerance] of variants) {
      for (const [i, actual] of withGradients(op, own).entries())
        assertClose(actual, expected[i], tolerance, `${name} result ${i} on ${engine}`, scales[i]);
    }
  }
  pb.configure({ engine: ENGINES[0] });
}

function checkDerivatives({ op }: Row, inputs: pb.Tensor[]): void {
  const argnums = inputs.map((_, i) => i);
  const directions = inputs.map((x) => pb.randn(x.shape, { dtype: "float64" }));
  const scalar = (...xs: pb.Tensor[]) => summary(op(...xs));
  const reverse = (...xs: pb.Tensor[]) =>
    pb.concatenate(
      pb
        .grad(scalar, { argnums })(...xs)
        .map((x) => x.flatten()),
    );
  const forward = (...xs: pb.Tensor[]) => pb.jvp(scalar, xs, directions)[1];
  for (const f of [op, reverse, forward]) {
    const at = (step: number) => f(...inputs.map((x, i) => x.add(directions[i].mul(step))));
    const slope = at(1e-6).sub(at(-1e-6)).div(2e-6);
    const [y, tangent] = pb.jvp(f, inputs, directions);
    assertClose(y.mask ? tangent.withMask(y.mask) : tangent, slope, 1e-5, `the tangent of ${f.name}`);
    const weights = pb.randn(y.shape, { dtype: y.dtype });
    const gradients = pb.vjp(f, ...inputs)[1](weights);
    const along = pb.stack(gradients.map((gradient, i) => gradient.mul(directions[i]).sum())).sum();
    assertClose(along, slope.mul(weights.conj()).real().filled(0).sum(), 1e-5, `the gradient of ${f.name}`);
  }
  const leaves = inputs.map((x) => pb.array(x, { requiresGrad: true }));
  const loss = scalar(...leaves);
  if (loss.requiresGrad) loss.backward();
  assertClose(pb.concatenate(leaves.map((x) => x.grad.flatten())), reverse(...inputs), 1e-10, "backward's gradient");
}

function checkBatching(row: Row, inputs: pb.Tensor[]): void {
  const others = draw(row, row.shapes);
  for (const shared of [-1, ...(inputs.length > 1 ? inputs.keys() : [])]) {
    const second = others.map((x, i) => (i === shared ? inputs[i] : x));
    const stacked = inputs.map((x, i) => (i === shared ? x : pb.stack([x, second[i]], -1)));
    const batched = pb.vmap(row.op, { inAxes: inputs.map((_, i) => (i === shared ? null : -1)) })(...stacked);
    assertClose(batched, pb.stack([row.op(...inputs), row.op(...second)]), 1e-10, "vmap");
  }
}

/** Tests each row of a table. */
export function testTable(rows: Record<string, Row>): void {
  describe.each(Object.entries(rows))("%s", (_, row) => {
    const inputsFor = (shapes: Row["shapes"]) => {
      pb.manualSeed(7);
      return draw(row, shapes);
    };
    test("has the same values and gradients on every engine, strided and compiled", () => {
      const inputs = inputsFor(row.shapes);
      if (row.reference)
        assertClose(row.op(...inputs), pb.array(row.reference(...inputs.map((x) => x.toArray())) as any), 1e-10);
      for (const shapes of [row.shapes, ...(row.large ?? [])]) checkAgainstJs(row, inputsFor(shapes));
    });
    test("agrees with finite differences, and with a loop", () => {
      const inputs = inputsFor(row.shapes);
      expect(row.op(...inputs).size).toBeGreaterThan(0);
      if (/float|complex/.test(row.op(...inputs).dtype)) checkDerivatives(row, inputs);
      checkBatching(row, inputs);
    });
  });
}
