#!/usr/bin/env bash
# Runs a program from `bundle.ts --remote` on this machine's Node, and its kernels on arm64 under qemu:
# run.sh PROGRAM ARGUMENTS...
set -euo pipefail
root=$(cd "$(dirname "$0")/../../.." && pwd)
# Inside the project, where the server finds koffi.
mkdir -p "$root/out"
folder=$(mktemp -d "$root/out/remote-XXXX") && trap 'rm -r "$folder"' EXIT
"$root/node_modules/.bin/esbuild" "$root/test/foreign/remote/server.ts" --bundle --format=esm --platform=node \
  --log-level=error --outfile="$folder/server.mjs"
mkfifo "$folder"/{requests,answers}
export SHARED_MEMORY=$folder/memory
truncate --size 4G "$SHARED_MEMORY" # Sparse: few of its pages are ever touched.
"$root/test/foreign/node.sh" arm64 "$folder/server.mjs" 3<"$folder/requests" 4>"$folder/answers" &
node "$@" 4>"$folder/requests" 3<"$folder/answers"
wait $!
