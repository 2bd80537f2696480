// Takes the place of start.native.ts in the build for browsers, which cannot run machine code and should not download it.

/** Throws. */
export function startNative(): never {
  throw new Error("it needs Node or Deno");
}
