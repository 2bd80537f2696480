// Paths and URLs as text.
import { builtin } from "../../core/platform.js";

/** Node's files. */
export type FileSystem = typeof import("node:fs/promises");

/** The files, or `undefined` in a browser. */
export const fileSystem = (): FileSystem | undefined => builtin("fs/promises");

/** Whether a location is fetched, where there are files too. */
export const isRemote = (path: string): boolean => /^(?:https?|blob|data):/i.test(path);

/** Whether a relative name stays in its folder. A file may name no others, or a server could be made to read any. */
export const isBelow = (name: string): boolean =>
  name.split("/").every((part) => /^[^\\:\0]+$/.test(part) && !/^\.\.\s*$/.test(part));

/** Where the file is that has a relative name in the folder of another. */
export function beside(location: string | URL, name: string): string {
  const text = String(location);
  if (fileSystem() && !isRemote(text) && !text.startsWith("file:")) return text.replace(/[^/\\]*$/, "") + name;
  return text.replace(/[?#].*/, "").replace(/[^/]*$/, "") + name.split("/").map(encodeURIComponent).join("/");
}
