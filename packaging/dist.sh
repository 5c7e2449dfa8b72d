#!/usr/bin/env bash
# Builds the release binaries in dist/, for the platforms named or for all, and lists them in dist/SHA256SUMS.
set -euo pipefail
cd "$(dirname "$0")/.."
declare -A targets=(
  [linux-amd64]=x86_64-unknown-linux-gnu.2.17
  [linux-arm64]=aarch64-unknown-linux-gnu.2.17
  [darwin-amd64]=x86_64-apple-darwin
  [darwin-arm64]=aarch64-apple-darwin
  [windows-amd64]=x86_64-pc-windows-gnu
)
[ $# -gt 0 ] || set -- "${!targets[@]}"
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
sysroot=$(rustc --print sysroot)
cargo_home=${CARGO_HOME:-$HOME/.cargo}

# Paths and dates are fixed, so that the same toolchain gives the same bytes in any folder.
export SOURCE_DATE_EPOCH=0 MACOSX_DEPLOYMENT_TARGET=11.0 CFLAGS="-ffile-prefix-map=$cargo_home=/cargo"
remap="--remap-path-prefix=$PWD=/weft --remap-path-prefix=$cargo_home=/cargo --remap-path-prefix=$sysroot=/rust"

rm -rf dist && mkdir dist
for platform in "$@"; do
  target=${targets[$platform]}
  triple=${target%.2.17}
  build=(cargo zigbuild --release --locked --target-dir target/dist --target "$target")
  # Without the target's standard library, as from `rustup target add`, it is built from rust-src.
  [ -d "$sysroot/lib/rustlib/$triple" ] || build=(env RUSTC_BOOTSTRAP=1 "${build[@]}" -Zbuild-std=std,panic_abort)
  link= suffix=
  case $platform in
    darwin-*) link=-Clink-arg=-Wl,-S ;;
    windows-*) suffix=.exe ;;
  esac
  RUSTFLAGS="$remap $link" "${build[@]}"
  cp "target/dist/$triple/release/weft$suffix" "dist/weft-$version-$platform$suffix"
done
(cd dist && LC_ALL=C sha256sum weft-* | sort -k 2 > SHA256SUMS)
