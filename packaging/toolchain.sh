#!/usr/bin/env bash
# Installs, in the given folder, the exact toolchain that the committed SHA256SUMS is from. It needs micromamba and
# Python on x86-64 Linux. Put FOLDER/bin and FOLDER/python/bin first on the PATH.
set -euo pipefail
micromamba create --yes --quiet --prefix "$1" --channel conda-forge rust=1.94.0 rust-src=1.94.0 \
  rust-std-aarch64-unknown-linux-gnu rust-std-x86_64-apple-darwin rust-std-aarch64-apple-darwin
python3 -m venv "$1/python"
"$1/python/bin/pip" install --quiet ziglang==0.17.1 cargo-zigbuild==0.24.1
