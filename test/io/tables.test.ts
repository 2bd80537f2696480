import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import * as pb from "pullback";
import * as io from "pullback/io";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/system.js";

const folder = scratchFolder();
function load(contents: string | Uint8Array, options?: io.TableOptions): Promise<io.Table> {
  writeFileSync(join(folder, "table.csv"), contents);
  return io.loadTable(join(folder, "table.csv"), options);
}

const CLEAN = 'site,depth,mass\n"East, upper",1.5,1234.25\nWest,,-0.002\nNorth,2.125,NA\n';
const NUMBERS = [
  [1.5, 1234.25],
  [null, -0.002],
  [2.125, null],
];
const GERMAN = "site;depth;mass\nEast, upper;1,5;1234,25\nWest;;-0,002\nNorth;2,125;NA\n";

test.each<[string, string | Uint8Array, io.TableOptions?]>([
  ["nothing odd", CLEAN],
  ["a byte order mark and CRLF", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
  ["CR and no last line end", CLEAN.trim().replaceAll("\n", "\r")],
  ["tabs", CLEAN.replace(/,(?! )/g, "\t")],
  ["semicolons", CLEAN.replace(/,(?! )/g, ";")],
  ["semicolons and decimal commas", GERMAN],
  ["tabs and decimal commas", GERMAN.replaceAll(";", "\t")],
  ["quoted decimal commas", GERMAN.replace(/[^;\n]+/g, '"$&"').replaceAll(";", ",")],
  ["spaces around quotes", GERMAN.replace(/[^;\n]+/g, ' "$&" ')],
  ["empty rows and columns", `\n${CLEAN.replaceAll("\n", ",,\n,,,,\n \n")}`],
  ["Excel's line for the delimiter", `sep=;\n${GERMAN}`],
  ["gzip", gzipSync(CLEAN)],
  ["a title", `Survey "B,,\n\n${CLEAN}`, { skipRows: 2 }],
  ["grouped digits", GERMAN.replace("1234", "1.234"), { thousands: "." }],
  ["UTF-16", Buffer.from(`\ufeff${CLEAN}`, "utf16le"), { encoding: "utf-16le" }],
  ["its own word for a gap", CLEAN.replace("NA", "-999"), { missing: ["-999"] }],
])("a table with %s gives the same cells", async (_, contents, options) => {
  const table = await load(contents, options);
  expect(table.names).toEqual(["site", "depth", "mass"]);
  expect(table.text("site")).toEqual(["East, upper", "West", "North"]);
  expect(table.numbers(["depth", "mass"]).toArray()).toEqual(NUMBERS);
});

test.each<[string | Uint8Array, RegExp]>([
  [`Survey\n\n${CLEAN}`, /title.*skipRows: 2/],
  [`Survey,,\n${CLEAN}`, /title.*skipRows: 1/],
  [`Exported,2024,May\n${CLEAN}`, /no column is named "mass".*skipRows: 1/],
  [CLEAN.replace("1234.25", '"1,234.25"'), /"1,234.25" in row 2, column "mass".*thousands: ","/],
  [CLEAN.replace("-0.002", "1,000"), /row 3 has 4 cells/],
  [GERMAN.replace("1234,25", "1.234"), /thousands: "\.".*decimal: "\."/],
  ["mass\n1,234\n5,678\n", /thousands: ",".*decimal: ","/],
  [CLEAN.replace("-0.002", "0x10"), /"0x10" in row 3, column "mass", is not a number/],
  [CLEAN.replace(",NA", ""), /row 4 has 2 cells/],
  [CLEAN.replace('upper"', "upper"), /row 2 has a quote/],
  [CLEAN.replace("depth", "mass"), /2 columns are named "mass"/],
  [Buffer.from(CLEAN.replace("site", "sité"), "latin1"), /encoding/],
  ["\n", /no rows/],
])("%j throws and names the cause", async (contents, message) => {
  const error = await load(contents)
    .then((table) => table.numbers("mass"))
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(pb.TensorError);
  expect(error.message).toMatch(message);
});

test("one column may have decimal commas, and special values are not gaps", async () => {
  const x = (await load("x\n1,5\n\u22122e3\n-inf\nNaN\n")).numbers("x");
  expect([x.dtype, x.mask, x.toArray()]).toEqual(["float64", null, [1.5, -2000, -Infinity, Number.NaN]]);
});

test("integers are read exactly, and one that does not fit throws", async () => {
  const table = await load("9007199254740993,300,1.5\n", { header: false });
  expect(table.numbers("0", { dtype: "int64" }).data[0]).toBe(9007199254740993n);
  expect(() => table.numbers("1", { dtype: "uint8" })).toThrow(/"300" in row 1, column "1", does not fit in uint8/);
  expect(() => table.numbers("2", { dtype: "int32" })).toThrow(/does not fit/);
});

test("rows keep their order across chunks", async () => {
  const rows = Array.from({ length: 9000 }, (_, i) => `${i},${i % 7 ? i : ""}`);
  const table = await load(`a,b\n${rows.join("\n")}`);
  expect(table.numbers("a").toArray()).toEqual(rows.map((_, i) => i));
  expect(table.numbers("b").toArray()).toEqual(rows.map((_, i) => (i % 7 ? i : null)));
});
