// Times a 1024³ float32 product under Wine and on Linux, by turns. Usage, after a build: npx tsx bench/wine.ts
import { execFileSync } from "node:child_process";

const ROUNDS = 5;
/** Prints the median of its last runs, by when the workers have started. */
const PROGRAM = `const pb = require('pullback'), x = pb.rand([1024, 1024]), times = [];
  for (const end = performance.now() + 1500; performance.now() < end; ) {
    const start = performance.now();
    x.matmul(x);
    times.push(performance.now() - start);
  }
  console.log(String(times.slice(-41).sort((a, b) => a - b)[20]));`;

const time = (command: string, ...args: string[]): number =>
  Number(execFileSync(command, [...args, "-e", PROGRAM], { env: { ...process.env, PULLBACK_ENGINE: "x64" } }));
const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

const rounds = Array.from({ length: ROUNDS }, () => [time(process.execPath), time("test/foreign/node.sh", "windows")]);
const [linux, wine] = [0, 1].map((system) => median(rounds.map((round) => round[system])));
console.log(`Linux ${linux.toFixed(2)} ms, Wine ${wine.toFixed(2)} ms, ratio ${(wine / linux).toFixed(2)}`);
