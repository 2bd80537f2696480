import { expect, test } from "vitest";
import { fuzz } from "./programs.js";

// For a long run: FUZZ_COUNT=100000 npx vitest run test/fuzz/differential
const [first, count] = [Number(process.env.FUZZ_FIRST ?? 0), Number(process.env.FUZZ_COUNT ?? 1000)];
const starts = Array.from({ length: Math.ceil(count / 500) }, (_, i) => first + 500 * i);

test.each(starts)("random programs from seed %i agree on every engine, eager and compiled", (start) => {
  expect(fuzz(start, 500)).toEqual({ failures: [], unusedMoves: [] });
});
