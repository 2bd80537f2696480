import { expect, test } from "vitest";
import { BoundedCache } from "../../src/core/cache.js";

test("a cache forgets the least recently used entries by their bytes", () => {
  const [made, forgotten] = [[] as string[], [] as string[]];
  const cache = new BoundedCache<{ key: string; bytes: number }>(
    10_000,
    ({ bytes }) => bytes,
    ({ key }) => forgotten.push(key),
  );
  const obtain = (key: string, bytes: number) => cache.obtain(key, () => (made.push(key), { key, bytes }));
  for (const key of ["a", "b", "c", "a"]) obtain(key, 2500);
  expect([made, forgotten]).toEqual([["a", "b", "c"], []]);
  obtain("d", 4000);
  expect(forgotten).toEqual(["b", "c"]);
  for (const key of ["huge", "huge", "a"]) obtain(key, 20_000);
  expect([made.slice(4), forgotten]).toEqual([
    ["huge", "huge"],
    ["b", "c"],
  ]);
});
