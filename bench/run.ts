// Times Pullback beside each peer that is installed, and prints tables of ratios.
// Usage: npm run bench -- [suite …] [--only text] [--rounds 5] [--chart file.svg]
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { bars, type Panel, saveFigure } from "../examples/support/chart.js";
import { type ContestantName, startContestant } from "./contestant.js";
import type { Answer } from "./serve.js";
import { type Mode, type Row, SUITES, type Suite, WORK } from "./suites.js";
import type { Settings } from "./workloads.js";

const { values, positionals } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    rounds: { type: "string", default: "5" },
    chart: { type: "string" },
  },
  allowPositionals: true,
});
const unknown = positionals.find((name) => !Object.hasOwn(SUITES, name));
if (unknown) throw new Error(`no suite "${unknown}"; there are: ${Object.keys(SUITES).join(", ")}`);
if (!/^[1-9]\d*$/.test(values.rounds)) throw new Error(`--rounds must be a positive integer, got "${values.rounds}"`);

const [WARM_UP_SECONDS, ROUND_SECONDS, ROUNDS] = [1, 0.5, Number(values.rounds)];
/** Long enough for the threads of the last contestant to stop spinning. */
const PAUSE_MILLISECONDS = 250;

interface Entrant {
  readonly name: ContestantName;
  readonly options: object;
}

/** A figure that is missing is NaN, and is shown as an empty cell. */
const shown = (value: number): string =>
  Number.isNaN(value) ? "" : value >= 100 ? value.toFixed(0) : value.toPrecision(3);

/** Each entrant's answers in rounds in which they take turns. Each row gets fresh processes. */
async function race(entrants: readonly Entrant[], workload: string): Promise<Answer[][]> {
  const contestants = await Promise.all(entrants.map(({ name }) => startContestant(name)));
  const answers = entrants.map((): Answer[] => []);
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [i, contestant] of contestants.entries()) {
      if (!contestant) throw new Error(`${entrants[i].name} did not start`);
      await sleep(PAUSE_MILLISECONDS);
      const answer = await contestant.measure(
        workload,
        entrants[i].options,
        round === 0 ? WARM_UP_SECONDS : ROUND_SECONDS,
      );
      if (round > 0) answers[i].push(answer);
    }
  }
  for (const contestant of contestants) contestant?.stop();
  return answers;
}

/** The peak of the memory, and the median of anything else. */
function figureOf(answers: readonly Answer[], measure: keyof Answer): number {
  const figures = answers.map((answer) => answer[measure] ?? Number.NaN).sort((a, b) => a - b);
  return figures[measure === "megabytes" ? figures.length - 1 : figures.length >> 1];
}

/** What a step costs the host of a GPU. */
function costsOf(answers: readonly Answer[]): string {
  const dispatches = figureOf(answers, "dispatches");
  return Number.isNaN(dispatches) ? "" : `${dispatches} in ${shown(figureOf(answers, "host"))}`;
}

/** Prints a row, and gives the ratio of each of its modes. */
async function runRow(suite: Suite, peers: readonly ContestantName[], row: Row): Promise<(number | null)[]> {
  const { label, workload, options, beside, modes = suite.modes } = row;
  const workOf = (sizes: Partial<Settings>): number => WORK[workload](sizes as Settings);
  const ours = (sizes: object): Entrant[] =>
    modes.map((mode) => ({ name: suite.ours, options: { ...sizes, compiled: mode === "compiled" } }));
  const entrants = [...peers.map((name) => ({ name, options })), ...ours(options), ...(beside ? ours(beside) : [])];
  const answers = await race(entrants, workload);
  const figures = answers.map((own) => figureOf(own, suite.measure ?? "milliseconds"));
  const theirs = figures.splice(0, peers.length);
  const best = Math.min(...theirs.filter((value) => !Number.isNaN(value)));
  const ratios = modes.map((_, i) => (best < Infinity ? figures[i] / best : null));
  const cells = suite.modes.flatMap((mode, i) => {
    if (!modes.includes(mode)) return ["", ""];
    const perOperation = beside && [
      (figures[i] / workOf(options) / (figures[modes.length + i] / workOf(beside))).toFixed(2),
    ];
    return [shown(figures[i]), ratios[i]?.toFixed(2) ?? "", ...(perOperation || [])];
  });
  if (suite.showsCosts) cells.push(...answers.map(costsOf));
  console.log(`| ${[label, ...theirs.map(shown), ...cells].join(" | ")} |`);
  return ratios;
}

async function runSuite(name: string, only: string): Promise<Panel> {
  const suite = SUITES[name];
  const present: ContestantName[] = [];
  console.log(`\n## ${name}\n`);
  for (const peer of [suite.ours, ...suite.peers]) {
    const contestant = await startContestant(peer);
    console.log(`- ${contestant?.version ?? `${peer} is not installed: see docs/performance.md`}`);
    if (contestant && peer !== suite.ours) present.push(peer);
    contestant?.stop();
  }
  const unit = suite.measure ? "peak MB" : "ms";
  const perMode = (mode: Mode): string[] => [
    `${mode}, ${unit}`,
    "ratio",
    ...(suite.rows[0].beside ? ["per operation"] : []),
  ];
  const headings = ["workload", ...present.map((peer) => `${peer}, ${unit}`), ...suite.modes.flatMap(perMode)];
  if (suite.showsCosts) headings.push(...[...present, ...suite.modes].map((own) => `${own}: dispatches in host ms`));
  console.log(`\n| ${headings.join(" | ")} |\n|${"---|".repeat(headings.length)}`);
  const rows = suite.rows.filter(({ label }) => new RegExp(only).test(label));
  const ratios: (number | null)[][] = [];
  for (const row of rows) ratios.push(await runRow(suite, present, row));
  const series = suite.modes.map((label, i) => ({ label, values: ratios.map((own) => own[i]) }));
  return bars(
    rows.map(({ label }) => label),
    series,
    { title: name, xLabel: "our time over the peer's", mark: 1 },
  );
}

console.log(`${cpus()[0].model.trim()}, ${cpus().length} cores, Node ${process.version}`);
const panels: Panel[] = [];
for (const name of positionals.length > 0 ? positionals : ["pytorch", "wasm"])
  panels.push(await runSuite(name, values.only));
if (values.chart) saveFigure(values.chart, panels, { columns: 1 });
