name: CI

on:
  push:
    branches: [main]
    tags: ["v[0-9]*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # It fixes the versions of clippy and lintr, whose findings change between releases.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .ci/run

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: |
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "Version: ${GITHUB_REF_NAME#v}" clients/r/weft/DESCRIPTION
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install the pinned toolchain, maturin and R
        run: |
          tools=$RUNNER_TEMP/toolchain
          packaging/toolchain.sh "$tools"
          "$tools/python/bin/pip" install --quiet maturin==1.17.3
          printf '%s\n' "$tools/bin" "$tools/python/bin" >> "$GITHUB_PATH"
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends r-base-core
      - run: packaging/dist.sh
      - run: make verify-dist
      - name: Build the R package
        run: clients/r/build.sh dist packages
      - name: Build the wheels
        env:
          MACOSX_DEPLOYMENT_TARGET: "11.0"
        run: |
          build=(maturin build --release --zig --out packages)
          for target in {x86_64,aarch64}-unknown-linux-gnu; do
            "${build[@]}" --target "$target" --compatibility manylinux2014
          done
          for target in {x86_64,aarch64}-apple-darwin; do
            "${build[@]}" --target "$target"
          done
          # The toolchain has no standard library for Windows, so it is built from rust-src.
          RUSTC_BOOTSTRAP=1 "${build[@]}" --target x86_64-pc-windows-gnu -Z build-std=std,panic_abort
      - name: Attach everything to the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber dist/* packages/*
