/** Operations as classes, with backward passes of their own. */
export { Mean, Repeat, Reshape, Split } from "./built-in.js";
export { Op } from "./op.js";
