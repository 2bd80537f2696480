import fc from "fast-check";
import * as pb from "pullback";
import { expect, test } from "vitest";

const SEEDED = { seed: 1, numRuns: 3000 };
const textOf = (tokens: string[]) =>
  fc.array(fc.constantFrom(...tokens), { maxLength: 12 }).map((parts) => parts.join(""));
const evaluate = (text: string) => pb.expr([text] as any);

/** The result, or `null` after a TensorError that gives a position. */
function attempt(parse: () => pb.Tensor): pb.Tensor | null {
  try {
    return parse();
  } catch (error) {
    expect(error).toBeInstanceOf(pb.TensorError);
    expect((error as Error).message).toMatch(/at position \d+|matmul/);
    return null;
  }
}

test.each([
  ["a (b -> b a", 'nothing closes the "(" at position 2'],
  ["a ((b)) -> b a", "brackets cannot nest at position 3"],
  ["a a -> a", '"a" is repeated at position 2'],
  ["a b$ -> b a", '"$" is not an axis at position 3'],
  ["a b -> a c b", 'add the axis "c" at position 9'],
  ["a b", 'expected "->" at position 3'],
  ["(".repeat(100_000), "brackets cannot nest at position 1"],
])("a malformed pattern names its cause and position (%#)", (pattern, message) => {
  expect(() => pb.zeros([2, 3]).rearrange(pattern)).toThrow(message);
});

test.each([
  ["1 +", "found the end at position 3"],
  ["(1 2", 'expected an operator or ")", found "2" at position 3'],
  ["1 + process", 'found "process" at position 4'],
  ["(".repeat(100_000), "nesting is deeper than 200"],
  ["-".repeat(100_000), "nesting is deeper than 200"],
  ["2**".repeat(100_000), "nesting is deeper than 200"],
])("a malformed expression names its cause and position (%#)", (text, message) => {
  expect(() => evaluate(text)).toThrow(message);
});

test("a long flat expression needs no nesting", () => {
  expect(evaluate(`0${" + 1".repeat(50_000)}`).item()).toBe(50_000);
});

test("any pattern either keeps the elements or throws with a position", () => {
  const [x, side] = [pb.arange(6).reshape(2, 3), textOf(["a ", "b ", "(", ")", "...", "1 ", "2 ", "_", "é", "->"])];
  const patterns = fc
    .tuple(fc.oneof(side, fc.constantFrom("a b", "...", "a ...")), side)
    .map((sides) => sides.join("->"));
  let parsed = 0;
  const property = fc.property(patterns, (pattern) => {
    const y = attempt(() => x.rearrange(pattern));
    if (y) expect(y.flatten().sort().toArray()).toEqual([0, 1, 2, 3, 4, 5]);
    parsed += Number(y !== null);
  });
  fc.assert(property, SEEDED);
  expect(parsed).toBeGreaterThan(5);
});

test("any text either has a value or throws with a position", () => {
  const texts = textOf(["1", "2.5", "e", ".", "+", "-", "*", "/", "%", "@", "(", ")", " ", "x", "□", "\n"]);
  fc.assert(
    fc.property(texts, (text) => void attempt(() => evaluate(text))),
    SEEDED,
  );
});

test("precedence and grouping are those that JavaScript shares with Python", () => {
  const { sum } = fc.letrec<{ sum: string; term: string }>((tie) => ({
    term: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom("2", "3", "0.5", "2 ** 3 ** 0.5"),
      tie("sum").map((text) => `(- (${text}))`),
    ),
    sum: fc
      .tuple(
        tie("term"),
        fc.array(fc.tuple(fc.constantFrom(" + ", " - ", " * ", " / "), tie("term")), { maxLength: 3 }),
      )
      .map((parts) => parts.flat(2).join("")),
  }));
  const property = fc.property(sum, (text) =>
    Object.is(evaluate(text).item(), Math.fround(new Function(`return ${text}`)())),
  );
  fc.assert(property, { ...SEEDED, numRuns: 500 });
});
