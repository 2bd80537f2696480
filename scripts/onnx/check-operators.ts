// Runs the operator tests of Python's onnx package, and counts those that are right, refused and wrong.
// Usage: python scripts/onnx/write_operator_cases.py FOLDER && tsx scripts/onnx/check-operators.ts FOLDER [PATTERN]
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as pb from "pullback";
import * as onnx from "pullback/onnx";

type Listing = Record<string, { dtype: pb.DType; shape: number[]; hex: string }>;

interface Case {
  inputs: Listing;
  outputs: Listing;
  rtol: number;
  atol: number;
  /** Whether the expected values are one draw, so that only their shape and dtype can be compared. */
  isRandom: boolean;
}

function tensorsOf(listing: Listing): Record<string, pb.Tensor> {
  const entries = Object.entries(listing).map(([name, { dtype, shape, hex }]) => {
    const x = pb.zeros(shape, { dtype });
    new Uint8Array(x.data.buffer, x.data.byteOffset, x.data.byteLength).set(Buffer.from(hex, "hex"));
    return [name, x];
  });
  return Object.fromEntries(entries);
}

/** How a result differs from the expected one, by the tolerances of the package's own runner. */
function differenceOf(actual: pb.Tensor, expected: pb.Tensor, { rtol, atol, isRandom }: Case): string | null {
  const [got, wanted] = [actual, expected].map((x) => `${x.dtype}[${x.shape}]`);
  if (got !== wanted) return `${got} instead of ${wanted}`;
  if (isRandom) return null;
  const relative = expected.dtype === "bfloat16" ? Math.max(rtol, 2 ** -6) : rtol;
  const isFloat = expected.dtype.includes("float");
  const [a, b] = [actual, expected].map((x) => (isFloat ? x.astype("float64") : x).data);
  const isClose = (i: number): boolean =>
    a[i] === b[i] ||
    Object.is(a[i], b[i]) ||
    (isFloat && Number.isFinite(b[i]) && Math.abs(a[i] - b[i]) <= atol + relative * Math.abs(b[i]));
  for (let i = 0; i < a.length; i++) if (!isClose(i)) return `${a[i]} instead of ${b[i]} at ${i}`;
  return null;
}

const [folder, pattern = ""] = process.argv.slice(2);
const counts = { right: 0, refused: 0, wrong: 0 };
for (const name of readdirSync(folder).filter((each) => new RegExp(pattern).test(each))) {
  const test: Case = JSON.parse(readFileSync(join(folder, name, "case.json"), "utf8"));
  try {
    const model = await onnx.load(readFileSync(join(folder, name, "model.onnx")));
    const results = model.forward(tensorsOf(test.inputs));
    const faults = Object.entries(tensorsOf(test.outputs)).flatMap(
      ([output, expected]) => differenceOf(results[output], expected, test) ?? [],
    );
    counts[faults.length > 0 ? "wrong" : "right"]++;
    if (faults.length > 0) console.log(`WRONG ${name}: ${faults.join("; ")}`);
  } catch (error) {
    const isRefusal = error instanceof pb.TensorError;
    counts[isRefusal ? "refused" : "wrong"]++;
    console.log(`${isRefusal ? "refused" : "WRONG"} ${name}: ${(error as Error).message}`);
  }
}
console.log(`${counts.right} right, ${counts.refused} refused, ${counts.wrong} wrong`);
process.exitCode = counts.wrong > 0 ? 1 : 0;
