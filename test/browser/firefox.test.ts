import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { describeWith, FIREFOX, ROOT, scratchFolder } from "../support/system.js";
import { ISOLATED } from "./page.js";

/** Posts what the conformance cases print. */
const PAGE = `import { configure } from "pullback"; import { conform } from "./test/conformance/check.mjs";
configure({ threads: 2 });
const lines = [];
const report = await conform(await (await fetch("/cases")).json(), { log: (line) => lines.push(line) }).catch((error) => ({ summary: error }));
await fetch("/", { method: "POST", body: [...lines, report.summary].join("\\n") });`;

/** No name resolves, so Firefox's background services reach nothing. */
const STAY_LOCAL = [
  ["network.dns.disabled", true],
  ["network.proxy.type", 0],
  ["network.trr.mode", 5],
  ["network.connectivity-service.enabled", false],
];

describeWith("PULLBACK_FIREFOX, the path of Firefox,", FIREFOX, "in Firefox", () => {
  const profile = scratchFolder();

  test("every conformance group passes on wasm, with kernels forced", async () => {
    const folder = join(ROOT, "test/conformance/cases");
    const groups = readdirSync(folder).map((file) => [file, readFileSync(join(folder, file), "utf8")]);
    const stdin = { contents: PAGE, resolveDir: ROOT };
    const banner = { js: 'globalThis.process = { env: { PULLBACK_KERNELS: "always" } };' };
    const [script] = buildSync({
      stdin,
      banner,
      bundle: true,
      format: "esm",
      write: false,
      tsconfigRaw: {},
    }).outputFiles;
    const files: Record<string, [type: string, body: string]> = {
      "/": ["text/html", '<meta charset="utf-8"><script type="module" src="/main.js"></script>'],
      "/main.js": ["text/javascript", script.text],
      "/cases": ["application/json", JSON.stringify(Object.fromEntries(groups))],
    };
    const server = createServer(async (request, response) => {
      if (request.method === "POST") server.emit("report", await text(request));
      const [type, body] = files[request.url!] ?? ["text/plain", ""];
      response.writeHead(200, { "Content-Type": type, ...ISOLATED }).end(body);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${(server.address() as any).port}/`;
    writeFileSync(
      join(profile, "user.js"),
      STAY_LOCAL.map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`).join(""),
    );
    const env = { ...process.env, HOME: profile };
    const browser = spawn(FIREFOX!, ["--headless", "--no-remote", "--profile", profile, url], { env, stdio: "ignore" });
    try {
      const [report] = await once(server, "report", { signal: AbortSignal.timeout(280_000) });
      expect(report).toMatch(/\nengine: wasm, threads: 2\n\d{4} passed, 0 failed$/);
    } finally {
      browser.kill();
      await once(browser, "exit");
      server.close();
    }
  });
});
