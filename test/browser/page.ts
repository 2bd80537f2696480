import { createServer } from "node:http";
import { chromium, type Page } from "playwright-core";
import { afterAll, beforeAll } from "vitest";
import { CHROMIUM } from "../support/system.js";

export const ISOLATED = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };
const TYPES: Record<string, string> = { js: "text/javascript", css: "text/css", html: "text/html" };

/** Starts Chromium for a suite. Gives a function that serves files and opens their index.html. */
export function withBrowser(): (read: (path: string) => string | Uint8Array, headers?: object) => Promise<Page> {
  let browser: Awaited<ReturnType<typeof chromium.launch>>;
  const servers: ReturnType<typeof createServer>[] = [];
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--enable-unsafe-webgpu"] });
  });
  afterAll(async () => {
    await browser.close();
    for (const server of servers) server.close();
  });
  return async (read, headers) => {
    const server = createServer(({ url = "" }, response) => {
      try {
        const body = read(url.slice(1));
        response
          .writeHead(200, { "Content-Type": TYPES[url.split(".").pop()!] ?? "application/octet-stream", ...headers })
          .end(body);
      } catch {
        response.writeHead(404).end();
      }
    });
    servers.push(server);
    await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
    const page = await browser.newPage({ viewport: { width: 1120, height: 900 } });
    page.setDefaultTimeout(100_000);
    await page.goto(`http://127.0.0.1:${(server.address() as any).port}/index.html`);
    return page;
  };
}
