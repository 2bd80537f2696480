// The way into the native engines. The build for browsers has start.absent.ts in this file's place.
import { type Koffi, loadKoffi } from "../../core/koffi.js";
import { builtin } from "../../core/platform.js";
import { arm64 } from "../arm64/architecture.js";
import type { Engine } from "../engine.js";
import { x64 } from "../x64/architecture.js";
import type { Architecture, NativeName } from "./architecture.js";
import { NativeEngine } from "./engine.js";
import { Native } from "./native.js";
import { linux, macOs } from "./posix.js";
import { selfTest } from "./self-test.js";
import type { OperatingSystem } from "./system.js";
import { windows } from "./windows.js";

const ARCHITECTURES: Record<NativeName, Architecture> = { x64, arm64 };
const SYSTEMS: Partial<Record<NodeJS.Platform, (koffi: Koffi, processor: string) => OperatingSystem>> = {
  linux,
  darwin: macOs,
  win32: windows,
};

/** Under the hardened runtime, macOS may kill a process that runs unsigned code. These two are entitled to. */
const ENTITLED_ON_MACOS = /\/(node|deno)$/;

/**
 * Starts a native engine, or throws an error that says why it cannot run here. One that was not `askedFor` by name does
 * not start where trying could end the process.
 */
export function startNative(name: NativeName, askedFor: boolean): Engine {
  const process = builtin<NodeJS.Process>("process");
  if (!process) throw new Error("it needs Node or Deno");
  const [architecture, openSystem] = [ARCHITECTURES[name], SYSTEMS[process.platform]];
  if (process.arch !== name) throw new Error(`the processor is ${process.arch}`);
  if (!openSystem) throw new Error(`it does not run on ${process.platform}`);
  if (process.platform === "darwin" && !askedFor && !ENTITLED_ON_MACOS.test(process.execPath)) {
    throw new Error(
      `macOS may end an app that runs generated code. If this one has the entitlement com.apple.security.cs.allow-unsigned-executable-memory, call configure({ engine: "${name}" })`,
    );
  }
  const koffi = loadKoffi();
  const system = openSystem(koffi, name);
  const engine = new NativeEngine(architecture, new Native(koffi, system, architecture.entry(system.convention)));
  selfTest(engine);
  return engine;
}

/** How many physical cores macOS or Windows counts; 0 on other systems, and where they cannot be asked. */
export function reportedCores(): number {
  const process = builtin<NodeJS.Process>("process");
  if (!process || process.platform === "linux") return 0;
  try {
    return SYSTEMS[process.platform]?.(loadKoffi(), process.arch).physicalCores?.() ?? 0;
  } catch {
    return 0;
  }
}
