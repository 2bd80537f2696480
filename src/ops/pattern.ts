// Reads einops patterns such as "b (h d) -> h b d".
import { misuse, quote } from "../core/errors.js";

/** An axis in a pattern: a name, "...", or a number. */
export interface Atom {
  readonly text: string;
  /** Where it starts in the pattern. */
  readonly position: number;
}

/** One side of a pattern. Each group is an axis of the tensor, but a bare "..." is any number of them. */
export type Side = readonly { readonly atoms: readonly Atom[]; readonly isBracketed: boolean }[];

/** Makes the error for a place in a pattern. */
export type Blame = (position: number, cause: string) => Error;

const TOKENS = /->|\.\.\.|…|[\p{L}\p{N}_]+|\S/gu;
/** In a pattern of letters with no spaces, each letter is an axis. */
const COMPACT_TOKENS = /->|\.\.\.|…|\S/gu;
const NAME = /^(?:\p{L}[\p{L}\p{N}_]*|[1-9]\d{0,9}|\.\.\.)$/u;

/** The two sides of a pattern, and the way to blame a place in it. Brackets do not nest. */
export function parsePattern(op: string, pattern: string): { left: Side; right: Side; blame: Blame } {
  if (typeof pattern !== "string") throw misuse(op)`expected a pattern such as "a b -> b a", got ${quote(pattern)}`;
  const blame: Blame = (position, cause) => misuse(op)`${cause} at position ${position} of ${quote(pattern)}`;
  const sides: { atoms: Atom[]; isBracketed: boolean }[][] = [[]];
  let [opened, seen] = [-1, new Set<string>()];
  for (const { 0: token, index: position } of pattern.matchAll(
    /[\s_]/.test(pattern.trim()) ? TOKENS : COMPACT_TOKENS,
  )) {
    const side = sides[sides.length - 1];
    const text = token === "…" ? "..." : token;
    if (text === "->") {
      if (opened >= 0) break;
      if (sides.push([]) > 2) throw blame(position, 'there is a second "->"');
      seen = new Set();
    } else if (text === "(") {
      if (opened >= 0) throw blame(position, "brackets cannot nest");
      side.push({ atoms: [], isBracketed: true });
      opened = position;
    } else if (text === ")") {
      if (opened < 0) throw blame(position, 'nothing is open for the ")"');
      opened = -1;
    } else {
      if (!NAME.test(text)) throw blame(position, `${quote(text)} is not an axis`);
      if (seen.has(text)) throw blame(position, `${quote(text)} is repeated`);
      if (!/^\d/.test(text)) seen.add(text);
      if (opened < 0) side.push({ atoms: [], isBracketed: false });
      if (text !== "1") side[side.length - 1].atoms.push({ text, position });
    }
  }
  if (opened >= 0) throw blame(opened, 'nothing closes the "("');
  if (sides.length < 2) throw blame(pattern.length, 'expected "->"');
  return { left: sides[0], right: sides[1], blame };
}
