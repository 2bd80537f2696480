// The only doors to Node. Nothing imports a Node module, so that browser bundles need no polyfill.

const host = (globalThis as { process?: Partial<NodeJS.Process> }).process;

/** A built-in module of Node, Bun or Deno; `undefined` in a browser. */
export function builtin<Module>(name: string): Module | undefined {
  try {
    return host?.getBuiltinModule?.(name) as Module | undefined;
  } catch {
    return undefined; // Next.js's edge runtime has the function, and throws from it.
  }
}

/** An environment variable; `undefined` if it is unset or empty, or there are none. */
export function environment(name: string): string | undefined {
  try {
    return host?.env?.[name] || undefined;
  } catch {
    return undefined; // Deno without the permission.
  }
}

/** The text of a file in which Linux describes the machine; `undefined` if there is none, or it may not be read. */
export function systemFile(path: string): string | undefined {
  if (builtin<NodeJS.Process>("process")?.platform !== "linux") return undefined;
  try {
    return builtin<typeof import("node:fs")>("fs")?.readFileSync(path, "latin1");
  } catch {
    return undefined;
  }
}

/** The path or URL of this file or its bundle, from which optional packages are resolved. */
export function ownLocation(): string {
  // Code from a string has a global __filename that is no path, such as "[worker eval]".
  const location = typeof __filename === "string" && __filename[0] !== "[" ? __filename : import.meta.url;
  const [files, process] = [builtin<typeof import("node:fs")>("fs"), builtin<NodeJS.Process>("process")];
  if (!files || !process || files.existsSync(location.startsWith("file:") ? new URL(location) : location)) {
    return location;
  }
  // A bundler has made the path up, as Next.js does. The application's folder is then the place to look.
  const application = `${process.cwd()}/`;
  const installed = `${application}node_modules/pullback/package.json`;
  return files.existsSync(installed) ? files.realpathSync(installed) : application;
}

/** Loads an optional package in a way that bundlers do not follow. Throws if it is missing. */
export function requireOptional<Package>(name: string): Package {
  const modules = builtin<typeof import("node:module")>("module");
  if (!modules) throw new Error(`${name} needs Node`);
  return modules.createRequire(ownLocation())(name) as Package;
}
