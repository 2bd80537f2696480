// Threads that work on one result together, and fold what each has found.
import type { Recorder } from "../recorder.js";
import type { Shader } from "./shader.js";

/** The most threads that every device allows in a workgroup. */
export const MOST_THREADS = 256;
const LEAST_THREADS = 64;
/** How many values a thread folds for each pair of barriers. */
const RADIX = 16;
/** The members of a spread team are at least this many threads apart, so that neighbours read a cache line together. */
const LEAST_SPREAD = 8;

/** Joins two WGSL values. */
export type Combine = (a: string, b: string) => string;

/** The sum of two values. */
export const plus: Combine = (a, b) => `${a} + ${b}`;
/** The larger of two values that are not NaN. */
export const larger: Combine = (a, b) => `max(${a}, ${b})`;

/** The least power of two that reaches `wanted`, or else `most`. */
export const powerOfTwoFor = (wanted: number, most: number): number =>
  Math.min(2 ** Math.ceil(Math.log2(Math.max(wanted, 1))), most);

/**
 * A function that folds a value over `count` threads which are `stride` apart, and gives the result to each. Both are
 * powers of two. All threads of the workgroup must call it.
 */
export function foldAcross(shader: Shader, type: string, combine: Combine, count: number, stride = 1): string {
  const end = stride * count;
  const statements: string[] = [];
  let reach = stride;
  for (; reach < Math.min(end, shader.abilities.subgroupWidth); reach *= 2) {
    statements.push(`value = ${combine("value", `subgroupShuffleXor(value, ${reach}u)`)};`);
  }
  for (; reach < end; reach *= RADIX) {
    const [exchange, terms] = [`exchange_${type.replace(/\W/g, "")}`, Math.min(RADIX, end / reach)];
    shader.declare(`var<workgroup> ${exchange}: array<${type}, ${shader.threads}>;`);
    statements.push(`workgroupBarrier(); ${exchange}[thread] = value; workgroupBarrier(); {
      let first = thread & ~${reach * (terms - 1)};
      value = ${exchange}[first];
      for (var i = 1; i < ${terms}; i++) { value = ${combine("value", `${exchange}[first + i * ${reach}]`)}; }
    }`);
  }
  return shader.define("fold", `(own: ${type}) -> ${type} { var value = own; ${statements.join("\n")} return value; }`);
}

/** How the threads of a kernel are grouped. */
export interface Teams {
  /** How many results there are, each with a team. */
  readonly units: number;
  /** The threads of a team: a power of two. */
  readonly members: number;
  /** Whether neighbouring threads belong to neighbouring teams, as they should where those read neighbours. */
  readonly isSpread?: boolean;
}

/** The most members that a team can have. */
export const mostMembers = (isSpread = false): number => (isSpread ? MOST_THREADS / LEAST_SPREAD : MOST_THREADS);

/** An expression for a value folded over the team. */
export type Fold = (value: string, combine?: Combine, type?: string) => string;

/**
 * Runs statements in teams. They see `unit` and `member`. None may return before a fold, so teams that are left over
 * repeat the last unit: those, for which `isLive` is false, must write nothing.
 */
export function inTeams(
  gpu: Recorder,
  { units, members, isSpread }: Teams,
  write: (shader: Shader, fold: Fold) => string,
): void {
  const threads = isSpread && members > 1 ? MOST_THREADS : Math.max(members, LEAST_THREADS);
  const teams = threads / members;
  gpu.launch(Math.ceil(units / teams), threads, (shader) => {
    const fold: Fold = (value, combine = plus, type = "f32") =>
      `${foldAcross(shader, type, combine, members, isSpread ? teams : 1)}(${value})`;
    return `let member = thread ${isSpread ? `/ ${teams}` : `% ${members}`};
      let team = group * ${teams} + thread ${isSpread ? `% ${teams}` : `/ ${members}`};
      let isLive = team < ${shader.int(units)};
      let unit = min(team, ${shader.int(units - 1)});
      ${write(shader, fold)}`;
  });
}
