#!/usr/bin/env bash
# Runs the example study between the native build in dist/ and the Arm build under qemu, then the Windows build under
# wine. On Debian it needs qemu-user, libc6-arm64-cross, libgcc-s1-arm64-cross, wine and gcc-mingw-w64-x86-64.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
export WINEPREFIX=$work/wine WINEDEBUG=-all
trap 'wineserver --kill || true; rm -rf "$work"' EXIT
native=$(echo "$root"/dist/weft-*-linux-amd64)

# Wine 8 lacks the library from which Rust takes its randomness.
wineboot --init > /dev/null 2>&1
echo 'unsigned char SystemFunction036(void *, unsigned long);
      __declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long n) { return SystemFunction036(bytes, n); }' |
  x86_64-w64-mingw32-gcc -shared -x c - -ladvapi32 -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"

study() {
  mkdir "$work/$1" && cd "$work/$1" && cp "$root"/examples/*.{toml,csv} .
  shift
  sed -i "s/CLINIC_KEY/$("$native" init --home clinic --name clinic)/
          s/INSURER_KEY/$("$@" init --home insurer --name insurer)/" charter.toml
  "$native" adopt --home clinic charter.toml && "$native" load --home clinic clinic.csv --id patient_id
  "$@" adopt --home insurer charter.toml && "$@" load --home insurer insurer.csv --id patient_id
  # A model's steps must come out the same on both platforms, or the signatures or the estimates would differ.
  cat study.toml model.toml > both.toml
  "$native" run charter.toml both.toml --out release.json --local clinic=clinic \
    --site "insurer=$(printf '%q ' "$@") step --stream --home insurer"
  cmp <("$native" report charter.toml release.json) <("$@" report charter.toml release.json)
  "$native" report charter.toml release.json | grep 'odds_ratio'
}
study arm qemu-aarch64 -L /usr/aarch64-linux-gnu "$root"/dist/weft-*-linux-arm64
study windows wine "$root"/dist/weft-*-windows-amd64.exe
