// Times Pullback beside each peer that is installed, and prints tables of ratios.
// Usage: npm run bench -- [suite …] [--only text] [--rounds 5] [--chart file.svg]
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { bars, saveFigure } from "../examples/support/chart.js";
import { startContestant } from "./contestant.js";
import { SUITES, WORK } from "./suites.js";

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

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const figure = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

/** Each entrant's answers in rounds in which they take turns. Each row gets fresh processes. */
async function race(entrants, workload) {
  const contestants = await Promise.all(entrants.map(({ name }) => startContestant(name)));
  const answers = entrants.map(() => []);
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [i, contestant] of contestants.entries()) {
      await sleep(PAUSE_MILLISECONDS);
      const answer = await contestant.measure(
        workload,
        entrants[i].options,
        round === 0 ? WARM_UP_SECONDS : ROUND_SECONDS,
      );
      if (round > 0) answers[i].push(answer);
    }
  }
  for (const contestant of contestants) contestant.stop();
  return answers;
}

const figureOf = (answers, measure) =>
  measure === "megabytes" ? answers.at(-1).megabytes : median(answers.map((answer) => answer[measure]));

/** What a step costs the host of a GPU. */
function costsOf(answers) {
  const dispatches = figureOf(answers, "dispatches");
  return dispatches === undefined ? "" : `${dispatches} in ${figure(figureOf(answers, "host"))}`;
}

async function runRow(suite, peers, { label, workload, options, beside, modes = suite.modes }) {
  const ours = (sizes) =>
    modes.map((mode) => ({ name: suite.ours, options: { ...sizes, compiled: mode === "compiled" } }));
  const entrants = [...peers.map((name) => ({ name, options })), ...ours(options), ...(beside ? ours(beside) : [])];
  const answers = await race(entrants, workload);
  const figures = answers.map((own) => figureOf(own, suite.measure ?? "milliseconds"));
  const theirs = figures.splice(0, peers.length);
  const best = Math.min(...theirs.filter((value) => value !== null));
  const ratios = modes.map((_, i) => (best < Infinity ? figures[i] / best : null));
  const cells = suite.modes.flatMap((mode, i) => {
    if (!modes.includes(mode)) return ["", ""];
    const perOperation = beside && [
      (figures[i] / WORK[workload](options) / (figures[modes.length + i] / WORK[workload](beside))).toFixed(2),
    ];
    return [figure(figures[i]), ratios[i]?.toFixed(2) ?? "", ...(perOperation || [])];
  });
  if (suite.showsCosts) cells.push(...answers.map(costsOf));
  console.log(`| ${[label, ...theirs.map((value) => (value === null ? "" : figure(value))), ...cells].join(" | ")} |`);
  return ratios;
}

async function runSuite(name, only) {
  const suite = SUITES[name];
  const present = [];
  console.log(`\n## ${name}\n`);
  for (const peer of [suite.ours, ...suite.peers]) {
    const contestant = await startContestant(peer);
    console.log(`- ${contestant?.version ?? `${peer} is not installed: see docs/performance.md`}`);
    if (contestant && peer !== suite.ours) present.push(peer);
    contestant?.stop();
  }
  const unit = suite.measure ? "peak MB" : "ms";
  const perMode = (mode) => [`${mode}, ${unit}`, "ratio", ...(suite.rows[0].beside ? ["per operation"] : [])];
  const headings = ["workload", ...present.map((peer) => `${peer}, ${unit}`), ...suite.modes.flatMap(perMode)];
  if (suite.showsCosts) headings.push(...[...present, ...suite.modes].map((own) => `${own}: dispatches in host ms`));
  console.log(`\n| ${headings.join(" | ")} |\n|${"---|".repeat(headings.length)}`);
  const [rows, ratios] = [suite.rows.filter(({ label }) => new RegExp(only).test(label)), []];
  for (const row of rows) ratios.push(await runRow(suite, present, row));
  const series = suite.modes.map((label, i) => ({ label, values: ratios.map((own) => own[i]) }));
  return bars(
    rows.map(({ label }) => label),
    series,
    { title: name, xLabel: "our time over the peer's", mark: 1 },
  );
}

console.log(`${cpus()[0].model.trim()}, ${cpus().length} cores, Node ${process.version}`);
const panels = [];
for (const name of positionals.length > 0 ? positionals : ["pytorch", "wasm"])
  panels.push(await runSuite(name, values.only));
if (values.chart) saveFigure(values.chart, panels, { columns: 1 });
