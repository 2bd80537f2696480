// As much of Vitest as the tests of kernels use, for systems on which Vitest itself does not start.
import { format } from "node:util";

export { expect } from "vitest";

type Body = (...args: any[]) => unknown;
type Register = (name: string, body: Body) => void;

const tests: [name: string, body: Body][] = [];
const suites: string[] = [];

function withModifiers(register: Register): any {
  const each = (rows: unknown[]) => (name: string, body: Body) => {
    for (const row of rows) {
      const args = Array.isArray(row) ? row : [row];
      register(format(name, ...args.slice(0, name.match(/%[a-z]/g)?.length ?? 0)), () => body(...args));
    }
  };
  const runIf = (condition: unknown) => withModifiers(condition ? register : () => {});
  return Object.assign(register.bind(null), { each, runIf, skipIf: (condition: unknown) => runIf(!condition) });
}

export const test = withModifiers((name, body) => tests.push([[...suites, name].join(" > "), body]));

export const describe = withModifiers((name, body) => {
  suites.push(name);
  body();
  suites.pop();
});

/** Runs the tests that have been declared and whose names match, and ends the process. */
export async function runTests(pattern: RegExp): Promise<never> {
  let [passed, failed] = [0, 0];
  for (const [name, body] of tests.filter(([name]) => pattern.test(name))) {
    try {
      const started = Date.now();
      await body();
      console.log(`ok ${name} (${Date.now() - started} ms)`);
      passed++;
    } catch (error) {
      const { stack, actual = "" } = error as Error & { actual?: unknown };
      console.log(`FAIL ${name}\n${stack}\n${format(actual).slice(0, 4000)}`);
      failed++;
    }
  }
  console.log(`${passed} passed, ${failed} failed`);
  process.exit(failed > 0 || passed === 0 ? 1 : 0);
}
