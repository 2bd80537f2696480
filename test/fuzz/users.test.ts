import { expect, test, vi } from "vitest";
import { KINDS } from "./blocks.js";
import { CHANGES, fuzzUsers, USAGES } from "./users.js";

vi.hoisted(() => vi.stubEnv("PULLBACK_POISON", "1"));

// For a long run: FUZZ_COUNT=20000 npx vitest run test/fuzz/users
const [first, count, size] = [Number(process.env.FUZZ_FIRST ?? 0), Number(process.env.FUZZ_COUNT ?? 200), 200];
const starts = Array.from({ length: Math.ceil(count / size) }, (_, i) => first + size * i);

test.each(starts)("users' programs from seed %i do the same compiled, with released memory poisoned", (start) => {
  const { reports, used } = fuzzUsers(start, size);
  expect(reports).toEqual([]);
  expect([...Object.keys({ ...KINDS, ...USAGES, ...CHANGES }), "throws"].filter((name) => !used.has(name))).toEqual([]);
});
