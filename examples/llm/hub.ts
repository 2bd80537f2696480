// Finds the folder of a model: the one that was given, or a download from Hugging Face.
import { createWriteStream, existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import type { ListFileEntry } from "@huggingface/hub";

const DOWNLOADS = fileURLToPath(new URL("../../out/models", import.meta.url));
const SETTINGS = /^(?:(?:generation_|tokenizer_)?config\.json|tokenizer\.json|chat_template\.jinja)$/;
/** Weights in one file or in shards. A repository may have both formats, and then the first is taken. */
const WEIGHTS = [
  /^model(?:-\d+-of-\d+)?\.safetensors(?:\.index\.json)?$/,
  /^pytorch_model(?:-\d+-of-\d+)?\.bin(?:\.index\.json)?$/,
];

/** Passes chunks on, and shows how many bytes have come. */
function showingProgress({ path, size }: ListFileEntry) {
  return async function* (chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let done = 0;
    const line = () => `Downloading ${path}: ${(done / 1e6).toFixed(1)} of ${(size / 1e6).toFixed(1)} MB`;
    for await (const chunk of chunks) {
      done += chunk.length;
      if (process.stderr.isTTY) process.stderr.write(`${line()}\r`);
      yield chunk;
    }
    console.error(line());
    if (done !== size) throw new Error(`${path} was cut short`);
  };
}

async function download(repo: string, folder: string, formats: readonly RegExp[]): Promise<void> {
  const { downloadFile, listFiles } = await import("@huggingface/hub");
  const access = {
    repo,
    hubUrl: process.env.HF_ENDPOINT ?? "https://huggingface.co",
    accessToken: process.env.HF_TOKEN,
  };
  const files: ListFileEntry[] = [];
  for await (const file of listFiles({ ...access, recursive: true })) files.push(file);
  const weights = formats.find((pattern) => files.some(({ path }) => pattern.test(path)));
  const wanted = files.filter(({ path }) => SETTINGS.test(path) || weights?.test(path));
  // config.json comes last, so a folder that has it is complete.
  for (const file of wanted.sort((a, b) => Number(a.path === "config.json") - Number(b.path === "config.json"))) {
    const { path, size, oid: etag = "" } = file;
    if (existsSync(join(folder, path))) continue;
    const url = `${access.hubUrl}/${repo}/resolve/main/${path}`;
    const blob = await downloadFile({ ...access, path, downloadInfo: { url, size, etag } });
    if (!blob) throw new Error(`${path} is gone`);
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    const draft = join(folder, `${path}.part`);
    await pipeline(showingProgress(file)(blob.stream()), createWriteStream(draft));
    renameSync(draft, join(folder, path));
  }
}

/** The folder of a model that is given by its folder or by its name on Hugging Face. A download is kept in out/models. */
export async function findModel(name: string, formats = WEIGHTS): Promise<string> {
  const advice = "To use files that you have, pass --model a folder with config.json, tokenizer.json and the weights.";
  if (existsSync(name)) return name;
  if (!/^\w[\w.-]*(?:\/\w[\w.-]*)?$/.test(name)) throw new Error(`There is no folder ${name}. ${advice}`);
  const folder = join(DOWNLOADS, name);
  if (existsSync(join(folder, "config.json"))) return folder;
  await download(name, folder, formats).catch((error: Error) => {
    throw new Error(`${name} could not be downloaded (${error.message}). A gated model needs HF_TOKEN.\n${advice}`);
  });
  return folder;
}

/** The path of the first of some files that a model's folder has. */
export function fileIn(folder: string, ...names: string[]): string {
  const path = names.map((name) => join(folder, name)).find(existsSync);
  if (!path) throw new Error(`${folder} has no ${names.join(" or ")}.`);
  return path;
}

/** The contents of a JSON file in a model's folder. Without a `fallback`, it must be there. */
export function readJson<T>(folder: string, name: string, fallback?: T): T {
  return fallback && !existsSync(join(folder, name))
    ? fallback
    : JSON.parse(readFileSync(fileIn(folder, name), "utf8"));
}
