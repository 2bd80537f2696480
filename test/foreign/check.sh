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
  local TIMEFORMAT="in %0R s, with %0U s of processor time" status=0 report
  report=$({ time test/foreign/node.sh "$system" "${@:2}"; } 2>&1) || status=$?
  echo "$system: $1"$'\n'"$(tail -n 100 <<<"$report" | sed 's/^/  /')"
  return $status
}

step "fetching Node" --version
PULLBACK_KERNELS=always step "the conformance cases, with kernels forced" test/conformance/run.mjs &
conformance=$!
step "guard pages and training" "$tests" "guard pages|on two threads"
if [ "$system" = arm64 ]; then
  QEMU_CPU=max,pauth=off step "each instruction, with all optional ones" "$tests" "^arm64 >"
  QEMU_CPU=cortex-a72 step "arithmetic, with no optional instruction" "$tests" "^arm64 >.*float32.*computes each lane"
fi
wait $conformance
