// No proxy or search sees a #private field, so only the source of an object's methods can tell what they do with one.

const USE = /\.(#[\w$]+)/;
/** An assignment to the field or to an element of it, or a call that changes an array's length. */
const CHANGE =
  /\.(#[\w$]+)(?:\[[^\]]*\])?(?:\s*(?:[-+*/?|&]{0,2}=(?![=>])|\+\+|--)|\.(?:push|pop|shift|unshift|splice)\()/;

function firstMatch(holder: object, pattern: RegExp): string | undefined {
  const prototype: object | null = Object.getPrototypeOf(holder);
  if (!prototype) return undefined;
  const { constructor: _, ...members } = Object.getOwnPropertyDescriptors(prototype);
  const methods = Object.values<PropertyDescriptor>(members).flatMap(({ value, get, set }) => [value, get, set]);
  const source = methods.filter((method) => typeof method === "function").join();
  return source.match(pattern)?.[1] ?? firstMatch(prototype, pattern);
}

/** A #private field that a method of an object uses. */
export const usedPrivateField = (holder: object): string | undefined => firstMatch(holder, USE);

/** A #private field that a method of an object changes. */
export const changedPrivateField = (holder: object): string | undefined => firstMatch(holder, CHANGE);
