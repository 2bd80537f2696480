import { warnOnce } from "./calls.js";

const LOADED = /* @__PURE__ */ Symbol.for("pullback.loaded");

/** Warns if another copy of the package has been loaded: neither would see the other's tensors, layers or transforms. */
export function noticeOtherCopy(): void {
  if (LOADED in globalThis) {
    warnOnce(
      "two copies of the package are loaded, and what one makes does not work with the other. `npm ls pullback` " +
        "shows where they come from. A library should name pullback as a peer dependency.",
    );
  } else Reflect.defineProperty(globalThis, LOADED, { value: true });
}
