/** Reading and writing tensors: npy, npz, safetensors, IDX and PyTorch's checkpoints; and reading tables. */
export { load, loadMetadata, save } from "./files.js";
export type { Format, WriteOptions } from "./formats.js";
export { type Contents, decode, encode } from "./formats.js";
export type { Limits, ReadOptions } from "./reading.js";
export type { Metadata } from "./safetensors.js";
export { loadTable, type TableOptions } from "./tables/load.js";
export type { Table } from "./tables/table.js";
