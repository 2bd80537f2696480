// The only doors to Node. Nothing imports a Node module, so that browser bundles need no polyfill.

const host = (globalThis as { process?: Partial<NodeJS.Process> }).process;

/** A built-in module of Node, Bun or Deno; `undefined` in a browser. */
export function builtin<Module>(name: string): Module | undefined {
  return host?.getBuiltinModule?.(name) as Module | undefined;
}

/** An environment variable; `undefined` if it is unset or empty, or there are none. */
export function environment(name: string): string | undefined {
  try {
    return host?.env?.[name] || undefined;
  } catch {
    return undefined; // Deno without the permission.
  }
}

/** The path of this file or its bundle, from which optional packages are resolved. */
export function ownLocation(): string {
  // Code from a string has a global __filename that is no path, such as "[worker eval]".
  return typeof __filename === "string" && __filename[0] !== "[" ? __filename : import.meta.url;
}

/** Loads an optional package in a way that bundlers do not follow. Throws if it is missing. */
export function requireOptional<Package>(name: string): Package {
  const modules = builtin<typeof import("node:module")>("module");
  if (!modules) throw new Error(`${name} needs Node, Bun or Deno`);
  return modules.createRequire(ownLocation())(name) as Package;
}
