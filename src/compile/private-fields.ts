// No proxy or search sees a #private field, so only the source of an object's class can tell what is done with one.
import { Watched } from "./watched.js";

const USE = /\.(#[\w$]+)/;
/** A field, and any chain of properties and elements after it. */
const PATH = /\.(#[\w$]+)(?:\[[^\]]*\]|\.[\w$]+)*/.source;
/** An assignment to such a path, also by destructuring, or a call that changes an array's length. */
const CHANGES = [
  String.raw`${PATH}\s*(?:[-+*/%^?|&]{0,2}=(?![=>])|\+\+|--)`,
  String.raw`(?:\+\+|--)[\w$]+${PATH}`,
  String.raw`[[,]\s*this${PATH}[\s\w$.#,]*\]\s*=(?![=>])`,
  String.raw`${PATH}\.(?:push|pop|shift|unshift|splice)\(`,
];
/** A tensor has `set` and `add` too, so those count only for a field that is made as one of these. */
const COLLECTION = /(#[\w$]+)\s*=\s*(?:\/\*[^/]*\/\s*)?new (?:Weak)?(?:Map|Set)\b/g;

/** An object's prototypes, short of `Module` and `Optimizer`, which tell of their own state. */
function prototypesOf(holder: object): object[] {
  const prototype: object | null = Object.getPrototypeOf(holder);
  const parent: object | null = prototype && Object.getPrototypeOf(prototype);
  return prototype && parent && parent !== Watched.prototype ? [prototype, ...prototypesOf(prototype)] : [];
}

const classSourceOf = (holder: object): string =>
  prototypesOf(holder)
    .map((prototype) => prototype.constructor)
    .join();

/** The source of the functions that an object has. Its constructors have already run. */
function methodSourceOf(holder: object): string {
  const members = [holder, ...prototypesOf(holder)].flatMap((owner) => {
    const { constructor: _, ...own } = Object.getOwnPropertyDescriptors(owner);
    return Object.values<PropertyDescriptor>(own).flatMap(({ value, get, set }) => [value, get, set]);
  });
  // A #private method is no property, so it is taken as all that lies between its head and the end of its class.
  const hidden = prototypesOf(holder).map(({ constructor: own }) => `${own}`.match(/[\s;}]#[\w$]+\(.*/s)?.[0]);
  return [...members.filter((member) => typeof member === "function"), ...hidden].join();
}

/** A #private field that a method of an object uses. */
export const usedPrivateField = (holder: object): string | undefined => methodSourceOf(holder).match(USE)?.[1];

/** A #private field that a method of an object changes. */
export function changedPrivateField(holder: object): string | undefined {
  const classes = classSourceOf(holder);
  if (!USE.test(classes)) return undefined;
  const methods = methodSourceOf(holder);
  const isChanged = (name: string): boolean =>
    ["set", "add", "delete", "clear"].some((verb) => methods.includes(`.${name}.${verb}(`));
  const collections = Array.from(classes.matchAll(COLLECTION), ([, name]) => name);
  return CHANGES.map((change) => methods.match(change)?.[1]).find(Boolean) ?? collections.find(isChanged);
}

/** Whether an instance is no more than its class and its fields, so that one with other fields can stand for it. */
export function isCopyable(instance: object): boolean {
  const values = Object.values(instance);
  return (
    Object.prototype.toString.call(instance) === "[object Object]" &&
    values.length === Reflect.ownKeys(instance).length &&
    !values.some((value) => typeof value === "function") &&
    // Compilers for older JavaScript turn #private fields into calls of the last two.
    !/\.#|__privateGet|__classPrivateField/.test(classSourceOf(instance))
  );
}
