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

# These three need the tools that docs/development.md lists.
dist:
	packaging/dist.sh
	cp dist/SHA256SUMS SHA256SUMS

verify-dist:
	cd dist && sha256sum --check --strict ../SHA256SUMS

try-dist: verify-dist
	packaging/platforms.sh
	packaging/installs.sh
