// A processor with AVX-512, emulated by Bochs. Data goes in and out through the memory of that child process.
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, openSync, readFileSync, readSync, rmSync, truncateSync, writeFileSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** Addresses in the guest. */
export const AT = { mailbox: 0x1000000, frame: 0x1000040, code: 0x1100000, data: 0x9000000, end: 0x1f000000 };
const SETTINGS = `megs: 512
cpu: model=corei7_skylake_x, reset_on_triple_fault=0
floppya: 1_44=boot.img, status=inserted
boot: floppy
display_library: term
sound: driver=dummy
speaker: enabled=0
panic: action=fatal
log: log.txt
`;

function findMailbox(pid: number, memory: number): number | undefined {
  const word = Buffer.alloc(8);
  for (const [, from, to] of readFileSync(`/proc/${pid}/maps`, "utf8").matchAll(/^(\w+)-(\w+) rw/gm)) {
    const [start, end] = [from, to].map((text) => Number.parseInt(text, 16));
    for (let at = start; end - start > AT.end && at < end - AT.end + AT.mailbox; at += 4096) {
      readSync(memory, word, 0, 8, at);
      if (word.toString() === "pullback") return at;
    }
  }
}

export async function startMachine() {
  const cwd = mkdtempSync(join(tmpdir(), "pullback-"));
  execFileSync("as", [fileURLToPath(new URL("guest.s", import.meta.url)), "-o", "guest.o"], { cwd });
  execFileSync("ld", ["-Ttext=0x7c00", "-e0x7c00", "--oformat=binary", "guest.o", "-o", "boot.img"], { cwd });
  truncateSync(join(cwd, "boot.img"), 1440 * 1024);
  writeFileSync(join(cwd, "settings"), SETTINGS);
  writeFileSync(join(cwd, "commands"), "continue\nquit\n");
  const env = { ...process.env, TERM: "xterm" };
  const child = spawn("bochs-bin", ["-q", "-f", "settings", "-rc", "commands"], { cwd, env, stdio: "ignore" });
  const stop = () => {
    child.kill("SIGKILL");
    rmSync(cwd, { recursive: true, force: true });
  };
  const failure = () => {
    const log = readFileSync(join(cwd, "log.txt"), "utf8").slice(-3000);
    stop();
    return new Error(`the emulator gave up:\n${log}`);
  };
  const memory = openSync(`/proc/${child.pid}/mem`, "r+");
  let mailbox: number | undefined;
  for (let tries = 0; !mailbox; tries++) {
    await sleep(250);
    if (tries > 80 || child.exitCode !== null) throw failure();
    mailbox = findMailbox(child.pid!, memory);
  }
  const offset = mailbox - AT.mailbox;
  const write = (at: number, bytes: ArrayBufferView) =>
    writeSync(memory, bytes as Uint8Array, 0, bytes.byteLength, offset + at);
  const read = (at: number, bytes: ArrayBufferView) =>
    readSync(memory, bytes as Uint8Array, 0, bytes.byteLength, offset + at);
  const [waiting, pause] = [new Int32Array(1), new Int32Array(new SharedArrayBuffer(4))];
  const run = (blocks: number) => {
    waiting[0] = blocks;
    write(AT.mailbox + 8, waiting);
    while (waiting[0] !== 0) {
      Atomics.wait(pause, 0, 0, 0.05);
      if (read(AT.mailbox + 8, waiting) === 0) throw failure();
    }
  };
  return { write, read, run, stop };
}
