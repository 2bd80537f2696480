#!/usr/bin/env bash
# Installs the committed package as users would, and uses it in each host: check-release.sh [HOST...]
# The hosts are runtimes, jest, next and mpi. It needs the npm registry, and for mpi, micromamba.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tarball=$work/$(cd "$root" && npm pack --silent --pack-destination "$work" | tail -1)
fastest=$(cd "$root" && node -p 'require("pullback").info().engine')

# Makes a project, installs into it, and leaves the shell there.
project() {
  mkdir "$work/$1" && cd "$work/$1" && echo '{ "private": true }' >package.json
  cp "$root/test/fixtures/train.mjs" .
  echo 'import { train } from "./train.mjs"; console.log(train());' >main.mjs
  npm install --silent --no-audit "${@:2}"
}

# Runs a command, which must succeed and print what the pattern matches.
expect() {
  local said
  said=$("${@:2}")
  echo "$(basename "$PWD"), ${*:2}: $said"
  [[ $said =~ $1 ]]
}

check_runtimes() {
  project bare "$tarball" --omit=optional
  expect "^learned on wasm$" node main.mjs
  project git "git+file://$root"
  expect "^learned on $fastest$" node main.mjs
  project tarball "$tarball" --ignore-scripts
  echo 'import("pullback").then(({ Tensor }) => console.log(require("pullback").Tensor === Tensor));' >both.cjs
  for runtime in "$fastest node" "$fastest npx --yes node@24" "$fastest npx --yes deno run -A" "wasm npx --yes bun@1.3" \
    "wasm npx --yes bun"; do
    read -r engine command <<<"$runtime"
    expect "^learned on $engine$" $command main.mjs
    expect true $command both.cjs
  done
}

check_jest() {
  project jest "$tarball" jest jest-environment-jsdom
  cp "$root/test/hosts/jest.test.cjs" .
  for environment in node jsdom; do ENGINE=$fastest npx jest --env=$environment; done
}

# Starts a Next.js server, and prints what one of its routes answers.
ask_next() {
  local port server
  port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(`${s.address().port}`); s.close(); })')
  HOSTNAME=127.0.0.1 PORT=$port node "${@:2}" >&2 &
  server=$!
  curl --silent --show-error --noproxy 127.0.0.1 --retry 30 --retry-delay 1 --retry-connrefused "http://127.0.0.1:$port/$1" 2>/dev/null || true
  kill $server
}

check_next() {
  export NEXT_TELEMETRY_DISABLED=1
  project next "$tarball" next@16 react react-dom
  for runtime in nodejs edge; do
    mkdir -p app/$runtime
    echo "import { info } from 'pullback'; import { train } from '../../train.mjs'; export const runtime = '$runtime';
      export const GET = () => new Response(train() + ', ' + info().reason);" >app/$runtime/route.js
  done
  local start=(node_modules/next/dist/bin/next start --hostname 127.0.0.1)
  for bundler in --turbopack --webpack; do
    npx next build $bundler >/dev/null
    expect "^learned on $fastest, null$" ask_next nodejs "${start[@]}"
    expect "^learned on (js|wasm), " ask_next edge "${start[@]}"
  done
  # A standalone build is run away from the project, whose node_modules it would find.
  standalone() {
    echo "module.exports = { output: 'standalone', $2 };" >next.config.js
    npx next build >/dev/null
    mv .next/standalone "$work/$1"
  }
  standalone untraced ""
  expect "^learned on wasm, .*outputFileTracingIncludes" ask_next nodejs "$work/untraced/server.js"
  standalone traced 'outputFileTracingIncludes: { "/**": ["node_modules/{koffi,@koromix}/**"] }'
  expect "^learned on $fastest, null$" ask_next nodejs "$work/traced/server.js"
}

check_mpi() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  project mpi "$tarball"
  echo 'import * as pb from "pullback"; import * as distributed from "pullback/distributed";
    const total = distributed.allReduce(pb.ones([1]), "sum").item();
    if (distributed.rank() === 0) console.log(`${total} ranks`);' >ranks.mjs
  for package in openmpi=5 mpich; do micromamba create -q -y -p "$work/${package%=*}" -c conda-forge $package >/dev/null; done
  launch() { LD_LIBRARY_PATH=$work/$1/lib "$work/$1/bin/mpiexec" "${@:2}" -n 2 node ranks.mjs; }
  expect "^2 ranks$" launch openmpi --oversubscribe
  expect "^2 ranks$" launch mpich
  expect "^2 ranks$" launch mpich -pmi-port
}

[ $# -gt 0 ] || set -- runtimes jest next mpi
for host in "$@"; do "check_$host"; done
echo "The release works in: $*"
