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

const fileSystem = (): typeof import("node:fs") | undefined => builtin("fs");

/** The text of a file in which Linux describes the machine; `undefined` if there is none, or it may not be read. */
export function systemFile(path: string): string | undefined {
  if (builtin<NodeJS.Process>("process")?.platform !== "linux") return undefined;
  try {
    return fileSystem()?.readFileSync(path, "latin1");
  } catch {
    return undefined;
  }
}

// Code from a string has a global __filename that is no path, such as "[worker eval]".
const statedLocation = (): string =>
  typeof __filename === "string" && __filename[0] !== "[" ? __filename : import.meta.url;

/** Whether a bundler has given this file a path that does not exist, as Next.js does. */
export function isLocationMadeUp(): boolean {
  const location = statedLocation();
  return fileSystem()?.existsSync(location.startsWith("file:") ? new URL(location) : location) === false;
}

/** The path or URL from which optional packages are resolved: this file's, or else the application's folder. */
export function ownLocation(): string {
  if (!isLocationMadeUp()) return statedLocation();
  const application = `${builtin<NodeJS.Process>("process")?.cwd()}/`;
  // pnpm keeps a package's dependencies beside its real folder.
  const [files, installed] = [fileSystem(), `${application}node_modules/pullback/package.json`];
  return files?.existsSync(installed) ? files.realpathSync(installed) : application;
}

/** Loads an optional package in a way that bundlers do not follow. Throws if it is missing. */
export function requireOptional<Package>(name: string): Package {
  const modules = builtin<typeof import("node:module")>("module");
  if (!modules) throw new Error(`${name} needs Node`);
  return modules.createRequire(ownLocation())(name) as Package;
}
