import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { hostname } from "node:os";
import { join } from "node:path";
import { gzipSync, zipSync } from "fflate";
import * as pb from "pullback";
import * as io from "pullback/io";
import { expect, test, vi } from "vitest";
import { programOf, run, scratchFolder } from "../support/system.js";
import { Dice } from "../support/tensors.js";

const folder = scratchFolder();
const DTYPES = [
  "bool",
  "uint8",
  "int8",
  "int16",
  "int32",
  "int64",
  "float16",
  "float32",
  "float64",
  "complex64",
] as const;
const SAMPLE = Object.fromEntries([
  ...DTYPES.map((dtype) => [dtype, pb.arange(6).reshape(2, 3).astype(dtype).T]),
  ["__proto__", pb.tensor(1)],
  ["ü/empty", pb.zeros([0, 2])],
]);
const described = (dict: any) =>
  Object.entries<pb.Tensor>(dict).map(([key, x]) => [key, x.dtype, x.shape, x.toArray()]);

function safetensors(header: object, dataBytes: number): Uint8Array {
  const json = Buffer.from(JSON.stringify(header));
  return Buffer.concat([new Uint8Array(BigUint64Array.of(BigInt(json.length)).buffer), json, Buffer.alloc(dataBytes)]);
}

const npy = (fields: string) =>
  Buffer.concat([
    Buffer.from([0x93, ...Buffer.from("NUMPY"), 1, 0, fields.length, 0]),
    Buffer.from(fields),
    Buffer.alloc(8),
  ]);

test.each(["npz", "safetensors", "safetensors.gz"])(
  "%s keeps every dtype, and a key such as __proto__",
  async (format) => {
    await io.save(join(folder, `sample.${format}`), SAMPLE);
    const loaded = await io.load(join(folder, `sample.${format}`));
    expect(described(loaded)).toEqual(described(SAMPLE));
    expect(Object.getPrototypeOf(loaded)).toBe(Object.prototype);
  },
);

test("a save takes the values at its call, and its metadata can be read alone", async () => {
  const [x, path] = [pb.ones([2]), join(folder, "late.safetensors")];
  const saving = io.save(path, { x }, { metadata: { note: "ü" } });
  x.set(0);
  await saving;
  expect([(await io.load<any>(path)).x.toArray(), await io.loadMetadata(path)]).toEqual([[1, 1], { note: "ü" }]);
});

test("load fetches a URL, and names what is missing", async () => {
  const server = createServer((request, response) =>
    response.writeHead(request.url === "/x.npy" ? 200 : 404).end(io.encode(pb.tensor([7]), "npy")),
  );
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  const base = `http://127.0.0.1:${(server.address() as any).port}`;
  expect((await io.load(`${base}/x.npy`)).item()).toBe(7);
  await expect(io.load(`${base}/y.npy`)).rejects.toThrow("404");
  await expect(io.load(join(folder, "absent.npy"))).rejects.toThrow(pb.TensorError);
  server.close();
});

test.skipIf(process.platform === "win32")(
  "a write that fails leaves the old file whole, and nothing beside it",
  async () => {
    const own = scratchFolder();
    const path = join(own, "x.npy");
    writeFileSync(path, "old");
    const source = `process.on("SIGXFSZ", () => {}); await io.save(${JSON.stringify(path)}, pb.ones([1e6]));`;
    const { output } = await run("bash", [
      "-c",
      'ulimit -f 100; exec "$@"',
      "bash",
      process.execPath,
      ...programOf(source),
    ]);
    expect(output).toMatch(/TensorError: save .*EFBIG/);
    expect([readFileSync(path, "utf8"), readdirSync(own)]).toEqual(["old", ["x.npy"]]);
  },
);

const ZEROS = io.encode(pb.zeros([2 ** 18 + 9]), "npy");
const entry = (shape: unknown[], offsets: number[]) => ({ dtype: "F32", shape, data_offsets: offsets });

test.each<[string, () => Uint8Array]>([
  ["truncated", () => io.encode(pb.ones([9]), "npy").subarray(0, -1)],
  ["truncated", () => npy("{'descr': '<f8', 'fortran_order': False, 'shape': (2000000000,)}")],
  ["too large", () => npy("{'descr': '<f8', 'fortran_order': False, 'shape': (99999999999, 99999999999)}")],
  ["pickle", () => npy("{'descr': '|O', 'fortran_order': False, 'shape': (1,)}")],
  ["pickle", () => Uint8Array.of(0x80, 4, 0x95, 1)],
  ["pickle", () => zipSync({ "archive/data.pkl": Uint8Array.of(0x80, 2) })],
  ["truncated", () => safetensors({ x: entry([5e8], [0, 2e9]) }, 8)],
  ["takes 8 bytes", () => safetensors({ x: entry([2], [0, 4]) }, 4)],
  ["overlaps", () => safetensors({ x: entry([2], [0, 8]), y: entry([2], [0, 8]) }, 8)],
  ["directory is missing", () => io.encode(SAMPLE, "npz").subarray(0, 500)],
  ["checksum", () => io.encode({ x: pb.ones([99]) }, "npz").with(300, 1)],
  ["zip bomb", () => zipSync({ "x.npy": ZEROS }, { level: 1 })],
  ["zip bomb", () => gzipSync(ZEROS, { level: 1 })],
  ["zip bomb", () => gzipSync(ZEROS, { level: 1 }).with(-2, 0)],
])("a bad file is refused as %s (%#)", (cause, make) => {
  const bytes = make();
  expect(() => io.decode(bytes, { maxExpandedBytes: 2 ** 20 })).toThrow(pb.TensorError);
  expect(() => io.decode(bytes, { maxExpandedBytes: 2 ** 20 })).toThrow(cause);
});

test("the limits can be moved", () => {
  expect(io.decode<pb.Tensor>(gzipSync(ZEROS, { level: 1 }), { maxExpandedBytes: 2 ** 21 }).size).toBe(2 ** 18 + 9);
  expect(() => io.decode(io.encode(SAMPLE, "safetensors"), { maxHeaderBytes: 100 })).toThrow(
    "raise the option maxHeaderBytes",
  );
});

test("by default a file may expand to 1 GiB", () => {
  const file = gzipSync(ZEROS);
  const claiming = (size: number) => Buffer.concat([file.subarray(0, -4), new Uint8Array(Uint32Array.of(size).buffer)]);
  expect(() => io.decode(claiming(2 ** 30))).toThrow("and declares");
  expect(() => io.decode(claiming(2 ** 30 + 1))).toThrow("raise the option maxExpandedBytes");
});

test("a gzip file may have several members, and each is checked", () => {
  const x = pb.arange(5000);
  const bytes = io.encode(x, "npy");
  // The first member ends at each place around the end of a chunk of input.
  for (let cut = 8150; cut < 8200; cut++) {
    const members = [bytes.subarray(0, cut), bytes.subarray(cut), new Uint8Array()].map((part) =>
      gzipSync(part, { level: 0 }),
    );
    expect(io.decode<pb.Tensor>(Buffer.concat(members)).equal(x).all().item()).toBe(1);
    members[0][100] ^= 1;
    expect(() => io.decode(Buffer.concat(members))).toThrow("checksum");
  }
});

test.each([
  ["'<U2'", "text"],
  ["'|O'", "Python objects"],
  ["[('a', '<f4')]", "records"],
])("an npz entry of %s beside numbers is skipped with a warning", (descr, kind) => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const names = npy(`{'descr': ${descr}, 'fortran_order': False, 'shape': (1,)}`);
  const file = zipSync({ "names.npy": names, "x.npy": io.encode(pb.ones([1]), "npy") });
  expect(Object.keys(io.decode(file))).toEqual(["x"]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining(`"names" holds ${kind}`)]]);
  expect(() => io.decode(file, { keys: ["names"] })).toThrow(/entry "names".*(not supported|never loaded)/);
  expect(() => io.decode(zipSync({ "names.npy": names }))).toThrow("no arrays of numbers");
  warn.mockRestore();
});

test("safetensors' float8 loads as float32", () => {
  const entries = ["F8_E4M3", "F8_E5M2"].map((dtype, i) => [dtype, { dtype, shape: [1], data_offsets: [i, i + 1] }]);
  const bytes = safetensors(Object.fromEntries(entries), 2);
  bytes.set([0x7e, 0xfb], bytes.length - 2);
  expect(described(io.decode(bytes))).toEqual([
    ["F8_E4M3", "float32", [1], [448]],
    ["F8_E5M2", "float32", [1], [-57344]],
  ]);
});

test("of saves that overlap the last stays, even after one that fails", async () => {
  const path = join(folder, "race.npy");
  await Promise.allSettled([io.save(path, pb.zeros([1e6])), io.save(path, {}), io.save(path, pb.ones([1]))]);
  expect((await io.load<pb.Tensor>(path)).toArray()).toEqual([1]);
});

test("a save removes abandoned drafts, and leaves those that may be in use", async () => {
  const [own, here] = [scratchFolder(), hostname().replace(/\W/g, "_")];
  const ended = spawnSync(process.execPath, ["--version"]).pid;
  const [dead, old, live, remote] = [
    `${here}-${ended}`,
    "elsewhere-1",
    `${here}-${process.ppid}`,
    `elsewhere-${ended}`,
  ].map((owner) => `.pullback-${owner}-${crypto.randomUUID()}.tmp`);
  for (const name of [dead, old, live, remote]) writeFileSync(join(own, name), "");
  utimesSync(join(own, old), 0, 0);
  await io.save(join(own, "x.npy"), pb.ones([1]));
  expect(readdirSync(own).sort()).toEqual([live, remote, "x.npy"].sort());
});

test("a damaged file gives tensors or a TensorError, and nothing else", () => {
  const [dice, one] = [new Dice(1), io.encode(SAMPLE.float32, "npy")];
  const idx = Uint8Array.of(0, 0, 11, 2, 0, 0, 0, 1, 0, 0, 0, 2, 0, 1, 0, 2);
  const files = [
    one,
    gzipSync(one),
    idx,
    zipSync({ "x.npy": one }),
    io.encode(SAMPLE, "npz"),
    io.encode(SAMPLE, "safetensors"),
  ];
  let refused = 0;
  for (let trial = 0; trial < 6000; trial++) {
    const bytes = Uint8Array.from(files[trial % files.length]);
    for (let i = dice.int(1, 4); i > 0; i--)
      bytes[dice.int(0, bytes.length - 1)] = dice.pick([0, 255, 57, 45, dice.int(0, 255)]);
    try {
      io.decode(dice.chance(0.2) ? bytes.subarray(0, dice.int(0, bytes.length)) : bytes);
    } catch (error) {
      expect(error, `trial ${trial}`).toBeInstanceOf(pb.TensorError);
      refused++;
    }
  }
  expect(refused).toBeGreaterThan(3000);
});
