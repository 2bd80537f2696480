import { defineConfig } from "vite";

// A page has threads only when it is cross-origin isolated. Without these headers the demo runs on one.
const headers = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

export default defineConfig({
  base: "./",
  publicDir: "../out/demo-data",
  build: { outDir: "../out/demo", emptyOutDir: true },
  worker: { format: "es" },
  server: { headers },
  preview: { headers },
});
