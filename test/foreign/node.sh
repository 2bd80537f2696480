#!/usr/bin/env bash
# Runs Node as another system would, on x86-64 Debian: node.sh SYSTEM ARGUMENTS...
# SYSTEM is windows (under Wine), or arm64 (under qemu, as the processor that QEMU_CPU names).
# The first run fetches that system's Node and koffi into ~/.cache/pullback.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
system=$1 && shift
home=${XDG_CACHE_HOME:-$HOME/.cache}/pullback/$system

# Debian 13's arm64 packages, unpacked into a folder. apt keeps its lists there too, and the system's are untouched.
fetch_arm64() {
  mkdir -p "$home"/apt/{lists,archives}/partial && touch "$home/apt/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main" \
    >"$home/apt/sources.list"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Languages=none
    -o Acquire::Retries=3 -o APT::Sandbox::User="$(id -un)"
    -o Dir::Etc::SourceList="$home/apt/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State="$home/apt" -o Dir::State::status="$home/apt/status" -o Dir::Cache="$home/apt")
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends nodejs
  for package in "$home"/apt/archives/*.deb; do dpkg-deb -x "$package" "$home"; done
  ln -s usr/lib "$home/lib"
  rm -r "$home/apt"
}

fetch_windows() {
  micromamba create -q -y -p "$home" --platform win-64 -c conda-forge nodejs=22
  winecfg -v win10
}

# koffi has a package for each system, and npm has installed only this machine's.
add_koffi() {
  local version folder=$root/node_modules/@koromix/koffi-$1
  [ -d "$folder" ] && return
  version=$(node -p 'require(process.argv[1]).version' "$root/node_modules/koffi/package.json")
  npm pack --silent --pack-destination "$home" "@koromix/koffi-$1@$version" >/dev/null
  mkdir -p "$folder" && tar -xf "$home/koromix-koffi-$1-$version.tgz" -C "$folder" --strip-components=1
}

case $system in
  arm64 | windows) ;;
  *) echo "usage: $0 arm64|windows ARGUMENTS..." >&2 && exit 2 ;;
esac
# Without the overrides, Wine would offer to download .NET and a browser.
export WINEPREFIX=$home/wine WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml= QEMU_CPU=${QEMU_CPU:-neoverse-n1}
if [ ! -e "$home/fetched" ]; then
  rm -rf "$home"
  "fetch_$system" >&2
  touch "$home/fetched"
fi

if [ "$system" = arm64 ]; then
  add_koffi linux-arm64
  # Emulated, V8's optimizer and collector cost more than they save.
  exec qemu-aarch64 -L "$home" "$home/usr/bin/node" --no-opt --sparkplug --min-semi-space-size=64 "$@"
fi
add_koffi win32-x64
# Node under Wine cannot write to a pipe.
output=$(mktemp) && trap 'cat "$output" && rm "$output"' EXIT
wine "$home/node.exe" "$@" </dev/null >"$output" 2>&1
