/** A C function of which only numbers come back. */
export type SystemCall = (...args: unknown[]) => number;

/** A C function without arguments, by the names under which a worker can find it too. */
export interface FunctionName {
  /** `null` for the libraries that the process has loaded. */
  readonly library: string | null;
  readonly symbol: string;
}

/** All that a native engine needs from an operating system. Addresses and lengths are in bytes. */
export interface OperatingSystem {
  /** The rules by which C functions are called. */
  readonly convention: "standard" | "windows";
  /** The function that offers this thread's core to any other that is ready to run. */
  readonly yieldFunction: FunctionName;
  /** Copies code into new pages, which are writable but not executable. Returns 0 if memory is refused. */
  write(code: Uint8Array): number;
  /** Makes such pages executable and no longer writable, with no stale cache. Returns whether that was allowed. */
  seal(address: number, length: number): boolean;
  /** Frees such pages. */
  free(address: number, length: number): void;
  /** Hints that a large array is about to be used whole. */
  adviseLarge?(address: number, length: number): void;
  /** Whether an ARM processor has an optional feature. An x64 processor is asked directly. */
  hasArmFeature?(feature: ArmFeature): boolean;
  /** Asks that this process may use the matrix registers of an x64 processor. Returns whether it may. */
  permitAmx?(): boolean;
  /** How many cores there are, not counting hyper-threads, where no file says so. 0 if that is unknown. */
  physicalCores?(): number;
}

/** The optional instructions that the arm64 engine uses, by Arm's names. */
export type ArmFeature = "DotProd" | "I8MM" | "BF16";
