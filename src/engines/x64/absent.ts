/** Takes the x64 engine's place in the build for browsers, which cannot run it and should not download it. */
export class X64Engine {
  constructor() {
    throw new Error("it needs Node");
  }
}
