#!/usr/bin/env bash
# Installs the committed package as users would, and trains with it on each runtime. It needs the npm registry.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tarball=$work/$(cd "$root" && npm pack --silent --pack-destination "$work" | tail -1)

# Makes a project, installs into it, and leaves the shell there.
project() {
  mkdir "$work/$1" && cd "$work/$1" && echo '{ "private": true }' >package.json
  { cat "$root/test/fixtures/train.mjs"; echo "console.log(train());"; } >train.mjs
  npm install --silent --no-audit "${@:2}"
}

learns_on() {
  local said
  said=$("${@:2}" train.mjs)
  echo "$(basename "$PWD"), ${*:2}: $said"
  [ "$said" = "learned on $1" ]
}

fastest=$(cd "$root" && node -p 'require("pullback").info().engine')
project bare "$tarball" --omit=optional
learns_on wasm node
project git "git+file://$root"
learns_on "$fastest" node
project tarball "$tarball" --ignore-scripts
learns_on "$fastest" node
learns_on "$fastest" npx --yes node@24
learns_on "$fastest" npx --yes bun
learns_on "$fastest" npx --yes deno run -A
