/** Thrown while tracing by what no graph could do in the function's place. The function then runs as it is. */
export class Uncompilable extends Error {}
