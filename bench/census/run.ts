// Times every exported op in every dtype that it takes and in several layouts, and prints the outliers.
// Usage: npm run census -- [--only pattern] [--dtype pattern] [--layout pattern] [--size 100000] [--limit 40] [--all]
//        [--one-size]
import { parseArgs } from "node:util";
import * as pb from "pullback";
import { settle } from "../settle.js";
import {
  accepts,
  argumentsOf,
  elementsOf,
  exportedOps,
  findSignature,
  indexingSignatures,
  type Op,
  type Signature,
} from "./calls.js";
import { DTYPES, forgetSubjects, LAYOUTS, type Layout, type Subject, subjectFor } from "./operands.js";

const { values: flags } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    dtype: { type: "string", default: "" },
    layout: { type: "string", default: "" },
    size: { type: "string", default: "100000" },
    limit: { type: "string", default: "40" },
    all: { type: "boolean", default: false },
    "one-size": { type: "boolean", default: false },
  },
});
const [SIZE, LIMIT] = [4 * Math.ceil(Number(flags.size) / 4), Number(flags.limit)];
if (!(SIZE > 0 && LIMIT > 0)) throw new Error("--size and --limit take positive numbers");

/** The size at which calls are tried out. */
const TRIAL_SIZE = 100;
/** An element may take this much longer at ten times the size, over what the caches do to a copy. */
const MOST_GROWTH = 4;
/** A call that takes longer is an outlier already, and is not repeated or tried at ten times the size. */
const SLOW_MILLISECONDS = 20;

/** The least time of a few calls, in nanoseconds for each element given or made, whichever are more. */
function timeOf(op: Op, signature: Signature, subject: Subject): { nanoseconds: number; milliseconds: number } {
  const args = argumentsOf(signature, subject);
  const elements = Math.max(subject.x.size, elementsOf(op(...args)));
  let [milliseconds, spent] = [Infinity, 0];
  for (let calls = 0; calls < 8 && spent < (calls < 3 ? SLOW_MILLISECONDS : 1); calls++) {
    const start = performance.now();
    settle(op(...args));
    const taken = performance.now() - start;
    [milliseconds, spent] = [Math.min(milliseconds, taken), spent + taken];
  }
  return { nanoseconds: (1e6 * milliseconds) / elements, milliseconds };
}

interface Case {
  readonly name: string;
  readonly op: Op;
  readonly layout: Layout;
  readonly signature: Signature;
}

/** A case for each layout that the op takes. */
function casesOf(name: string, op: Op): Case[] {
  const cases: Case[] = [];
  for (const layout of LAYOUTS) {
    if (layout.isSpecial && cases[0]?.layout === LAYOUTS[0]) continue;
    for (const dtype of ["float32", "int32"] as const) {
      // Some ops write into their operands.
      const subject = { x: layout.make(TRIAL_SIZE, dtype), y: layout.make(TRIAL_SIZE, dtype), axis: layout.axis ?? -1 };
      const signature = findSignature(op, subject, layout.axis !== undefined);
      if (!signature) continue;
      for (const own of [signature, ...indexingSignatures(op, signature, subject)])
        cases.push({ name, op, layout, signature: own });
      break;
    }
  }
  return cases;
}

/** Until the collector has run, each result lies in pages that are new, and pays for them. */
function copyTime(size: number): number {
  const subject = subjectFor(LAYOUTS[0], "float32", size);
  let least = Infinity;
  for (let elements = 0; elements < 2e7; elements += size + 1e4)
    least = Math.min(least, timeOf(pb.clone as Op, ["x"], subject).nanoseconds);
  return least;
}

const [copy, largeCopy] = [copyTime(SIZE), copyTime(10 * SIZE)];

interface Figures {
  readonly label: string;
  readonly nanoseconds: number;
  /** The time for an element at ten times the size, over that at the first. */
  readonly growth: number | null;
}

function measure({ name, op, layout, signature }: Case, dtype: pb.DType): Figures {
  const label = `${name}(${signature.join(", ")}) | ${dtype} | ${layout.name}`;
  // An op that pairs every element with every other would take minutes.
  const tenth = timeOf(op, signature, subjectFor(layout, dtype, 4 * Math.ceil(SIZE / 40)));
  if (tenth.milliseconds >= SLOW_MILLISECONDS) {
    return { label: `${label}, a tenth of the size`, nanoseconds: tenth.nanoseconds, growth: null };
  }
  const { nanoseconds, milliseconds } = timeOf(op, signature, subjectFor(layout, dtype, SIZE));
  const isRepeated = !flags["one-size"] && milliseconds < SLOW_MILLISECONDS;
  const growth = isRepeated
    ? timeOf(op, signature, subjectFor(layout, dtype, 10 * SIZE)).nanoseconds / nanoseconds
    : null;
  return { label, nanoseconds, growth };
}

/** Growth does not count while an element stays about as quick as a copy's. */
const isOutlier = ({ nanoseconds, growth }: Figures): boolean =>
  nanoseconds > LIMIT * copy ||
  (growth !== null &&
    growth > MOST_GROWTH * Math.max(largeCopy / copy, 1) &&
    growth * nanoseconds > (LIMIT / 4) * largeCopy);

const rowOf = ({ label, nanoseconds, growth }: Figures): string =>
  `| ${label} | ${nanoseconds.toPrecision(3)} | ${(nanoseconds / copy).toFixed(0)} | ${growth?.toFixed(1) ?? ""} |`;

const { engine, threads } = pb.info();
console.log(
  `${engine}, ${threads} threads. A float32 copy takes ${copy.toPrecision(2)} ns an element at ${SIZE}, and ${largeCopy.toPrecision(2)} at ten times that.`,
);

// Most trial calls throw, and the trace of the stack is most of what that costs.
Error.stackTraceLimit = 0;
const ops = [...(await exportedOps())].filter(([name]) => new RegExp(flags.only).test(name));
const cases = ops.flatMap(([name, op]) => casesOf(name, op));
const results = new Map<string, Figures[]>(cases.map(({ name }) => [name, []]));
for (const dtype of DTYPES.filter((name) => new RegExp(flags.dtype).test(name))) {
  for (const each of cases.filter(({ layout }) => new RegExp(flags.layout).test(layout.name))) {
    if (!accepts(each.op, each.signature, subjectFor(each.layout, dtype, TRIAL_SIZE))) continue;
    try {
      results.get(each.name)?.push(measure(each, dtype));
    } catch (error) {
      console.log(`Not timed: ${dtype}, ${each.layout.name}: ${(error as Error).message}`);
    }
  }
  forgetSubjects();
}

const slowestFirst = (a: Figures, b: Figures): number => b.nanoseconds - a.nanoseconds;
const everything = [...results.values()].flat();
const outliers = [...results.values()]
  .map((own) => own.filter(isOutlier).sort(slowestFirst))
  .filter((own) => own.length > 0);
console.log(
  `\n| call | dtype | layout | ns an element | over a copy | growth at 10× |${flags.all ? "" : " outliers of the op |"}`,
);
console.log("|---".repeat(flags.all ? 6 : 7).concat("|"));
if (flags.all) for (const figures of everything) console.log(rowOf(figures));
else
  for (const own of outliers.sort((a, b) => slowestFirst(a[0], b[0]))) console.log(`${rowOf(own[0])} ${own.length} |`);
console.log(`\n${everything.length} cases of ${results.size} ops, of which ${outliers.flat().length} are outliers.`);
const missed = ops.map(([name]) => name).filter((name) => !results.has(name));
if (missed.length > 0) console.log(`No call on tensors was found for: ${missed.join(" ")}`);
