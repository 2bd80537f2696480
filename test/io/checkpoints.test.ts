import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { unzipSync, zipSync } from "fflate";
import * as pb from "pullback";
import * as io from "pullback/io";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ROOT, scratchFolder } from "../support/system.js";
import { Dice } from "../support/tensors.js";

const PATH = join(ROOT, "test/fixtures/torch-checkpoint.pt");
const described = (dict: any) =>
  Object.fromEntries(Object.entries<pb.Tensor>(dict).map(([key, x]) => [key, [x.dtype, x.shape, x.toArray()]]));

beforeEach(() => void vi.spyOn(console, "warn").mockImplementation(() => {}));
afterEach(() => vi.restoreAllMocks());

test("a checkpoint gives what PyTorch reads from it, and a warning names what is no tensor", async () => {
  const loaded = await io.load(PATH);
  expect(described(loaded)).toEqual(described(await io.load(PATH.replace(/pt$/, "safetensors"))));
  expect(Object.keys(loaded)).toHaveLength(36);
  expect(vi.mocked(console.warn).mock.calls).toEqual([[expect.stringContaining('["epoch", "notes.lr", "notes.name"')]]);
  loaded["views.0"].set(0);
  expect([loaded["views.1"].sum().item(), loaded["views.6"].item()]).toEqual([276, 23]);
});

/** A checkpoint around a pickle, whose bytes are the codes of a string. It has one storage, of the floats 1 and 2. */
const checkpoint = (pickle: string, others = {}) =>
  zipSync(
    {
      "a/data.pkl": Buffer.from(`\x80\x02${pickle}.`, "latin1"),
      "a/data/0": new Uint8Array(Float32Array.of(1, 2).buffer),
      ...others,
    },
    { level: 0 },
  );
const text = (value: string) => `\x8c${String.fromCharCode(value.length)}${value}`;
const int = (value: number) => `J${Buffer.from(Int32Array.of(value).buffer).toString("latin1")}`;
const tensor = (offset: number, size: number, step: number, file = "0") =>
  `ctorch._utils\n_rebuild_tensor_v2\n((${text("storage")}ctorch\nFloatStorage\n${text(file)}tQ${int(offset)}${int(size)}\x85${int(step)}\x85tR`;

test("a checkpoint of one tensor gives it, in either byte order", () => {
  expect(io.decode<pb.Tensor>(checkpoint(tensor(0, 2, 1))).toArray()).toEqual([1, 2]);
  const big = { "a/byteorder": Buffer.from("big"), "a/data/0": Uint8Array.of(0x40, 0x40, 0, 0) };
  expect(io.decode<pb.Tensor>(checkpoint(tensor(0, 1, 1), big)).item()).toBe(3);
});

test("a defaultdict is a container like any other", () => {
  const pickle = `ccollections\ndefaultdict\nc__builtin__\ndict\n\x85R${text("w")}${tensor(0, 2, 1)}s`;
  expect(described(io.decode(checkpoint(pickle)))).toEqual({ w: ["float32", [2], [1, 2]] });
});

test("so are a deque and a frozenset, and a bytearray and a complex number are skipped", () => {
  const entries = [
    `${text("a")}ccollections\ndeque\n)R${tensor(0, 1, 1)}a`,
    `${text("b")}c__builtin__\nfrozenset\n]${tensor(1, 1, 1)}a\x85R`,
    `${text("c")}c__builtin__\nbytearray\n${text("xy")}\x85R`,
    `${text("d")}c__builtin__\ncomplex\n${int(1)}${int(2)}\x86R`,
  ];
  expect(JSON.stringify(io.decode(checkpoint(`}(${entries.join("")}u`)))).toBe('{"a.0":[1],"b.0":[2]}');
  expect(vi.mocked(console.warn).mock.calls).toEqual([[expect.stringContaining('["c", "d"]')]]);
});

test.each([
  [/"os.system".*state_dict/, `cos\nsystem\n${text("true")}\x85R`],
  [/"builtins.eval".*state_dict/, `${text("builtins")}${text("eval")}\x93`],
  [/"torch.nn.modules.linear.Linear"/, "ctorch.nn.modules.linear\nLinear\n)\x81"],
  [/"torch.constructor"/, "ctorch\nconstructor\n"],
  [/instruction 105/, "(ios\nsystem\n"],
  [/it calls "x"/, `${text("x")})R`],
  [/beyond its storage/, tensor(1, 2, 1)],
  [/wrongly/, tensor(1, 2, -1)],
  [/storage of "" is missing/, tensor(0, 2, 1, "9")],
  [/maxExpandedBytes/, tensor(0, 2 ** 30, 0)],
  [/contain themselves/, "]q\0h\0a"],
  [/keys take.*maxHeaderBytes/, `]${"q\0h\0\x86".repeat(60)}`],
  [/objects take.*maxHeaderBytes/, "]".repeat(7000)],
  [/truncated/, "X\xff\xff\xff\x7f"],
  [/"a.b" is there twice/, `}(${text("a.b")}${tensor(0, 2, 1)}${text("a")}}${text("b")}${tensor(0, 2, 1)}su`],
])("a pickle is refused with %s", (cause, pickle) => {
  const decode = () => io.decode(checkpoint(pickle), { maxHeaderBytes: 100_000 });
  expect(decode).toThrow(pb.TensorError);
  expect(decode).toThrow(cause);
});

test("a damaged pickle gives tensors or a TensorError, and nothing else", () => {
  const [dice, files] = [new Dice(2), unzipSync(readFileSync(PATH))];
  const name = Object.keys(files).find((key) => key.endsWith("data.pkl"))!;
  const small = Buffer.from(`\x80\x02}q\0(${text("x")}${tensor(0, 2, 1)}q\x01${text("y")}]h\x01au.`, "latin1");
  const outcomes = { loaded: 0, refused: 0 };
  for (let trial = 0; trial < 3000; trial++) {
    const isSmall = trial % 10 > 0;
    const bytes = [...(isSmall ? small : files[name])];
    for (let i = dice.int(1, 3); i > 0; i--) {
      const inserted = Array.from({ length: dice.int(0, 1) }, () =>
        dice.pick([0, 1, 255, dice.pick(bytes), dice.int(0, 255)]),
      );
      bytes.splice(dice.int(2, bytes.length - 1), dice.chance(0.8) ? inserted.length : dice.int(0, 3), ...inserted);
    }
    const pickle = Uint8Array.from(bytes);
    const file = isSmall
      ? checkpoint("", { "a/data.pkl": pickle })
      : zipSync({ ...files, [name]: pickle }, { level: 0 });
    try {
      JSON.stringify(io.decode(file, { maxExpandedBytes: 2 ** 16 }));
      outcomes.loaded++;
    } catch (error) {
      expect(error, `trial ${trial}`).toBeInstanceOf(pb.TensorError);
      outcomes.refused++;
    }
  }
  expect(Math.min(outcomes.loaded, outcomes.refused)).toBeGreaterThan(50);
});

test("keys choose entries in each format, and must be there", async () => {
  const dict = { a: pb.ones([1]), b: pb.zeros([2]) };
  for (const format of ["npz", "safetensors"] as const) {
    expect(described(io.decode(io.encode(dict, format), { keys: ["b"] }))).toEqual(described({ b: dict.b }));
    expect(() => io.decode(io.encode(dict, format), { keys: ["c"] })).toThrow(/\["c"\]. The file has \["a", "b"\]/);
  }
  expect((await io.load(PATH, { keys: ["views.3"] }))["views.3"].toArray()).toEqual([
    [16, 18],
    [20, 22],
  ]);
  expect(console.warn).not.toHaveBeenCalled();
  expect(() => io.decode(io.encode(dict.a, "npy"), { keys: ["a"] })).toThrow("one array");
  await expect(io.load(PATH, { keys: "a" as any })).rejects.toThrow("array of strings");
});

test("an index loads its shards, from a folder or a server, and only from beside itself", async () => {
  const folder = join(scratchFolder(), "a model");
  mkdirSync(folder);
  const index = join(folder, "model.safetensors.index.json");
  const write = (map: object) => writeFileSync(index, JSON.stringify({ metadata: {}, weight_map: map }, null, 2));
  await io.save(join(folder, "#1.safetensors"), { a: pb.ones([1]) });
  writeFileSync(join(folder, "2.bin"), checkpoint(`}${text("b")}${tensor(0, 2, 1)}s`));
  write({ a: "#1.safetensors", b: "2.bin" });
  const server = createServer(({ url }, response) =>
    response.end(readFileSync(join(folder, decodeURIComponent(url!.split("?")[0])))),
  );
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  const remote = `http://127.0.0.1:${(server.address() as any).port}/model.safetensors.index.json?from=a/b`;
  for (const location of [index, pathToFileURL(index), remote]) {
    expect(JSON.stringify(await io.load(location))).toBe('{"a":[1],"b":[1,2]}');
  }
  server.close();
  write({ a: "#1.safetensors", b: "absent.bin", c: "2.bin" });
  expect(Object.keys(await io.load(index, { keys: ["a"] }))).toEqual(["a"]);
  await expect(io.load(index)).rejects.toThrow("absent.bin");
  await expect(io.load(index, { keys: ["c"] })).rejects.toThrow(/2\.bin.*no tensor/);
  for (const name of ["../2.bin", "/2.bin", "x/../../2.bin", "..\\2.bin", "file:2.bin", 7]) {
    write({ b: name });
    await expect(io.load(index)).rejects.toThrow("must be in the index's folder");
  }
});
