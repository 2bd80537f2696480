#!/usr/bin/env bash
# Runs the conformance cases on WebGPU, with and without its optional features, after a build.
# VK_ICD_FILENAMES names the driver, by default Chromium's software one.
set -euo pipefail
cd "$(dirname "$0")/../.."
export VK_ICD_FILENAMES=${VK_ICD_FILENAMES:-/usr/lib/chromium/vk_swiftshader_icd.json}

# The device has no linalg and no fft.
groups=(arrays core einops files masks nn optim pitfalls transforms)
for plain in "" --plain; do
  report=$(node test/conformance/run.mjs --device webgpu $plain "${groups[@]}") || { echo "$report" && exit 1; }
  echo "webgpu $plain"$'\n'"$report"
  grep -q "^723 passed, 0 failed" <<<"$report"
done
