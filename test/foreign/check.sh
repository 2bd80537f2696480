#!/usr/bin/env bash
# Checks the native engine of another system, after a build: check.sh arm64|windows
set -euo pipefail
cd "$(dirname "$0")/../.."
system=$1 engine=$([ "$1" = arm64 ] && echo arm64 || echo x64)
tests=out/$system-tests.mjs
npx tsx test/foreign/bundle.ts "$tests" test/engines/{language,guard-pages,native}.test.ts

# With these, an engine that does not start is an error.
export PULLBACK_ENGINE=$engine PULLBACK_THREADS=2 PULLBACK_SKIP_NOTHING=1
step() {
  local started=$SECONDS
  echo "$system: $1"
  test/foreign/node.sh "$system" "${@:2}" | tail -n 100 | sed 's/^/  /'
  echo "  in $((SECONDS - started)) s"
}

PULLBACK_KERNELS=always step "the conformance cases, with kernels forced" test/conformance/run.mjs
if [ "$system" = windows ]; then
  step "guard pages and training" "$tests" "guard pages|on two threads"
else
  step "guard pages and training on a Neoverse N1" "$tests" "guard pages|on two threads"
  QEMU_CPU=max,pauth=off step "each instruction, with all optional ones" "$tests" "^arm64 >"
  QEMU_CPU=cortex-a72 step "the dot products, with none of them" "$tests" "^arm64 >.*dot"
fi
