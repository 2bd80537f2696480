// The system's MPI, through koffi. Open MPI's handles are the addresses of its globals, and MPICH's are fixed ints.
import type { TypedArray } from "../../core/dtype.js";
import { misuse, reasonOf } from "../../core/errors.js";
import { type Koffi, loadKoffi } from "../../core/koffi.js";
import { builtin, environment } from "../../core/platform.js";

type Library = ReturnType<Koffi["load"]>;

/** For each handle: its symbol in Open MPI, and its value in MPICH and the libraries that share its ABI. */
const HANDLES = {
  world: ["ompi_mpi_comm_world", 0x44000000],
  byte: ["ompi_mpi_byte", 0x4c00010d],
  int32: ["ompi_mpi_int32_t", 0x4c000439],
  int64: ["ompi_mpi_int64_t", 0x4c00083a],
  float32: ["ompi_mpi_float", 0x4c00040a],
  float64: ["ompi_mpi_double", 0x4c00080b],
  sum: ["ompi_mpi_op_sum", 0x58000003],
  max: ["ompi_mpi_op_max", 0x58000001],
} as const;

const LIBRARIES = {
  openMpi: ["libmpi.so.40", "libmpi.40.dylib"],
  mpich: ["libmpich.so.12", "libmpi.so.12", "libmpi.12.dylib"],
};

const RTLD_LAZY = 1;

/** MPI counts in ints, and copies what it reduces, so large arrays go in pieces. */
const PIECE_BYTES = 2 ** 26;

/** The dtypes that MPI reduces. */
export type WireType = "int32" | "int64" | "float32" | "float64";

/** Which kind of launcher started this process, if any did. */
export function launcher(): keyof typeof LIBRARIES | null {
  if (environment("OMPI_COMM_WORLD_SIZE")) return "openMpi";
  if (["PMI_SIZE", "PMI_RANK", "PMI_PORT"].some(environment)) return "mpich";
  if (environment("PMIX_RANK")) return "openMpi";
  // srun sets this for the tasks that it starts, and sbatch does not for its script.
  const tasks = Number(environment("SLURM_STEP_NUM_TASKS"));
  if (tasks > 1) {
    throw misuse("init")`srun started ${tasks} tasks that have no way to find each other.
      Pass it --mpi=pmix for Open MPI, or --mpi=pmi2 for MPICH.`;
  }
  return null;
}

function loadLibrary(): [Koffi, Library] {
  const chosen = environment("PULLBACK_MPI_LIBRARY");
  const names = chosen ? [chosen] : LIBRARIES[launcher() ?? "openMpi"];
  const reasons: string[] = [];
  for (const name of names) {
    try {
      const koffi = loadKoffi();
      // Open MPI's plugins look its symbols up globally.
      const library = koffi.load(name, { global: true });
      // koffi unloads its libraries as the process ends, under the feet of Open MPI 5's exit handlers and threads.
      // A second handle, which is never closed, keeps this one loaded.
      koffi.load(null).func("void *dlopen(const char *, int)")(name, RTLD_LAZY);
      return [koffi, library];
    } catch (error) {
      reasons.push(reasonOf(error));
    }
  }
  throw misuse("init")`an MPI launcher started this process, but the MPI library (${names.join(" or ")}) did not load:
    ${reasons[0]}. Install it and the package koffi, or set PULLBACK_MPI_LIBRARY to its path.`;
}

/** The calls that the collectives are made of, on all ranks. */
export class Mpi {
  readonly rank: number;
  readonly size: number;
  private readonly handles: Record<keyof typeof HANDLES | "inPlace", number | bigint>;
  private readonly functions = new Map<string, (...args: unknown[]) => number>();
  private readonly library: Library;

  /** Joins the job. */
  constructor() {
    if (builtin<typeof import("node:worker_threads")>("worker_threads")?.isMainThread === false) {
      throw misuse("init")`MPI must be used from the main thread`;
    }
    const [koffi, library] = loadLibrary();
    this.library = library;
    const version = new Uint8Array(2 ** 16);
    this.call("MPI_Get_library_version", version, new Int32Array(1));
    const isOpenMpi = new TextDecoder().decode(version.subarray(0, 64)).includes("Open MPI");
    const entries = Object.entries(HANDLES).map(([name, [symbol, value]]) => [
      name,
      isOpenMpi ? koffi.address(library.symbol(symbol, "char")) : value,
    ]);
    this.handles = { ...Object.fromEntries(entries), inPlace: isOpenMpi ? 1 : -1 };
    // Level 1 says that the process has threads, of which only this one calls MPI.
    this.call("MPI_Init_thread", 0, 0, 1, new Int32Array(1));
    [this.rank, this.size] = ["MPI_Comm_rank", "MPI_Comm_size"].map((name) => {
      const answer = new Int32Array(1);
      this.call(name, this.handles.world, answer);
      return answer[0];
    });
    const expected = Number(environment("OMPI_COMM_WORLD_SIZE") ?? environment("PMI_SIZE") ?? this.size);
    if (expected !== this.size) {
      throw misuse("init")`the launcher started ${expected} ranks, but the MPI library sees ${this.size}.
        Do they belong to one MPI?`;
    }
    // These launchers tell a process its rank, but not the size.
    const rank = Number(environment("PMI_ID") ?? environment("PMIX_RANK") ?? this.rank);
    if (rank !== this.rank) {
      throw misuse("init")`the launcher started rank ${rank}, but the MPI library sees rank ${this.rank} of
        ${this.size}. Do they belong to one MPI?`;
    }
  }

  /** Replaces each element with its sum or maximum over the ranks. */
  allReduce(array: TypedArray, type: WireType, kind: "sum" | "max"): void {
    const { handles } = this;
    this.inPieces(array, (piece) =>
      this.call("MPI_Allreduce", handles.inPlace, piece, piece.length, handles[type], handles[kind], handles.world),
    );
  }

  /** Replaces the elements with those of one rank. */
  broadcast(array: TypedArray, root: number): void {
    this.inPieces(array, (piece) =>
      this.call("MPI_Bcast", piece, piece.byteLength, this.handles.byte, root, this.handles.world),
    );
  }

  /** Leaves the job. Every rank must. */
  finalize(): void {
    this.call("MPI_Finalize");
  }

  private inPieces(array: TypedArray, send: (piece: TypedArray) => void): void {
    const length = PIECE_BYTES / array.BYTES_PER_ELEMENT;
    for (let start = 0; start < array.length; start += length) send(array.subarray(start, start + length));
  }

  /** Ints and handles all travel in whole registers, so one type serves for them. */
  private call(name: string, ...args: (number | bigint | TypedArray)[]): void {
    const known =
      this.functions.get(name) ??
      this.library.func(
        name,
        "int",
        args.map((arg) => (typeof arg === "object" ? "void *" : "intptr_t")),
      );
    this.functions.set(name, known);
    const code = known(...args);
    if (code !== 0) throw misuse("distributed")`${name} failed with the error code ${code}`;
  }
}
