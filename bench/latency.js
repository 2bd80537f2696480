// What a user waits for once: importing the package with a first op, and compiling the gpt step.
// Usage: node bench/latency.js
const start = performance.now();
const pb = await import("pullback");
pb.tensor([1, 2, 3]).mul(2).sum().item();
console.log(`Import and first op: ${(performance.now() - start).toFixed(0)} ms`);

(await import("tsx/esm/api")).register();
const { WORKLOADS } = await import("./workloads.js");
const step = WORKLOADS.gpt({ batch: 12, width: 128, layers: 4, compiled: true });
const before = performance.now();
step();
console.log(`Compiling and first running the gpt step: ${(performance.now() - before).toFixed(0)} ms`);
