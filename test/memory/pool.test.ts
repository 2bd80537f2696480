import { expect, test } from "vitest";
import { DTYPES, type DType } from "../../src/core/dtype.js";
import { NO_ARRAY, Storage } from "../../src/core/storage.js";
import { provide } from "../../src/memory/pool.js";

function provided(dtype: DType, size: number): Storage {
  const storage = new Storage(dtype, size, NO_ARRAY);
  provide(storage);
  return storage;
}

test("each small array that follows a large one has its dtype, its size and a buffer to itself", () => {
  const buffers = new Set();
  for (const dtype of Object.keys(DTYPES) as DType[]) {
    const facts = DTYPES[dtype];
    for (let round = 0; round < 20; round++) {
      provided("uint8", 2 ** 22);
      for (const size of [0, 1, 1023]) {
        const { array } = provided(dtype, size);
        expect(array).toBeInstanceOf(facts.Array);
        expect([array.length, array.buffer.byteLength]).toEqual([size * facts.width, size * facts.itemsize]);
        expect(buffers.has(array.buffer)).toBe(false);
        buffers.add(array.buffer);
      }
    }
  }
});
