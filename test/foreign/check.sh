#!/usr/bin/env bash
# Checks the native engine of another system, after a build: check.sh arm64|windows
set -euo pipefail
cd "$(dirname "$0")/../.."
system=$1 engine=$([ "$1" = arm64 ] && echo arm64 || echo x64)
# With these, an engine that does not start is an error.
export PULLBACK_ENGINE=$engine PULLBACK_THREADS=2 PULLBACK_SKIP_NOTHING=1

# Prints a command's report in one piece, since steps run side by side.
step() {
  local TIMEFORMAT="in %0R s" status=0 report
  report=$({ time "${@:2}"; } 2>&1) || status=$?
  echo "$system: $1"$'\n'"$(tail -n 100 <<<"$report" | sed 's/^/  /')"
  return $status
}
bundle() { npx tsx test/foreign/bundle.ts "$@"; }
foreign() { test/foreign/node.sh "$system" "$@"; }
remote() { test/foreign/remote/run.sh "$@"; }
forced() { PULLBACK_KERNELS=always "$@"; }

check_windows() {
  bundle out/windows.mjs test/engines/{guard-pages,native}.test.ts
  step "the conformance cases, with kernels forced" forced foreign test/conformance/run.mjs &
  step "guard pages and training" foreign out/windows.mjs
  wait $!
}

# Emulated JavaScript is slow, so most steps build their kernels here, and only run them in the emulated Node.
check_arm64() {
  bundle out/arm64.mjs test/engines/native.test.ts
  bundle --remote out/arm64-cases.mjs test/conformance/run.mjs
  bundle --remote out/arm64-kernels.mjs test/engines/{guard-pages,language}.test.ts
  {
    step "the conformance cases, with kernels forced" forced remote out/arm64-cases.mjs --cases test/conformance/cases
    QEMU_CPU=max,pauth=off step "each instruction, with all optional ones" remote out/arm64-kernels.mjs "^arm64 >"
    QEMU_CPU=cortex-a72 step "each instruction, with no optional one" remote out/arm64-kernels.mjs "^arm64 > in float32"
  } &
  step "guard pages, on both sides" remote out/arm64-kernels.mjs "touch nothing after"
  step "training, all of it emulated" foreign out/arm64.mjs
  step "the optimizers' cases, all of it emulated" forced foreign test/conformance/run.mjs optim
  wait $!
}

step "fetching Node" foreign --version
"check_$system"
