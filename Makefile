# TARGETS are Rust target triples. Add one with `rustup target add`, and set CARGO_BUILD="cargo zigbuild" where the
# system has no linker for it.
TARGETS ?= $(shell rustc -vV | sed -n 's/^host: //p')
CARGO_BUILD ?= cargo build
PYTHON ?= python3
SCRIPTS = testvectors/*.py examples/*.py

.PHONY: build demo test lint portable simulate bench fuzz vectors dist

build:
	cargo build --release --locked

demo:
	cargo run --release --locked -- demo

test:
	cargo test --workspace --locked

lint:
	cargo fmt --all --check
	rustfmt --edition 2024 --check fuzz/fuzz_targets/main.rs
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(PYTHON) -m ruff format --check $(SCRIPTS)
	$(PYTHON) -m ruff check $(SCRIPTS)
	$(PYTHON) -m mypy $(SCRIPTS)

# The known answers again, with AES, POLYVAL and the curve in software.
portable:
	RUSTFLAGS='--cfg aes_backend="soft" --cfg polyval_backend="soft" --cfg curve25519_dalek_backend="serial"' \
		cargo test --locked --target-dir target/portable -p weft-protocols --lib --test vectors --test ot

simulate:
	cargo test --locked --test cli --test intervals -- --ignored --nocapture

# It needs nightly Rust and `cargo install --locked cargo-fuzz`. New inputs go to target/, and crashes to
# fuzz/artifacts/.
FUZZ_TARGETS ?= $(notdir $(wildcard fuzz/corpus/*))
FUZZ_SECONDS ?= 600
fuzz:
	set -e; for target in $(FUZZ_TARGETS); do \
		mkdir -p target/corpus/$$target; \
		cargo +nightly fuzz run --sanitizer none --debug-assertions --target-dir target/fuzz $$target \
			target/corpus/$$target fuzz/corpus/$$target -- -max_total_time=$(FUZZ_SECONDS) -timeout=60; \
	done

bench:
	cargo bench --locked --bench main

vectors:
	$(PYTHON) testvectors/make.py

# Paths and dates are fixed, so that the same toolchain gives the same bytes in any folder.
dist: export SOURCE_DATE_EPOCH = 0
dist: export MACOSX_DEPLOYMENT_TARGET = 11.0
dist: CARGO_FOLDER = $(or $(CARGO_HOME),$(HOME)/.cargo)
dist: export RUSTFLAGS = --remap-path-prefix=$(CURDIR)=/weft --remap-path-prefix=$(CARGO_FOLDER)=/cargo \
	--remap-path-prefix=$(shell rustc --print sysroot)=/rust
dist: export CFLAGS = -ffile-prefix-map=$(CARGO_FOLDER)=/cargo
dist:
	rm -rf dist && mkdir dist
	set -e; for target in $(TARGETS); do \
		$(CARGO_BUILD) --release --locked --target-dir target/dist --target $$target; \
		case $$target in *windows*) suffix=.exe;; *) suffix=;; esac; \
		cp target/dist/$$target/release/weft$$suffix dist/weft-$$target$$suffix; \
	done
	shasum -a 256 dist/* > SHA256SUMS
