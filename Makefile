PYTHON ?= python3
export PYTHON
TYPED = testvectors/*.py examples/*.py benches/*.py clients/python/weft clients/python/bench.py clients/testing/*.py
# Each is checked alone, since their modules' names repeat.
TYPED_APART = examples/flower clients/r/weft/inst/server/weft_profile clients/r/weft/tests/testthat/stand_in
VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

.PHONY: build demo test lint dependencies portable agreement clients simulate hostile superlink opacus bench bench-training fuzz vectors dist verify-dist try-dist

build:
	cargo build --release --locked

demo:
	cargo run --release --locked -- demo

test:
	cargo test --workspace --locked

lint: dependencies
	cargo fmt --all --check
	rustfmt --edition 2024 --check fuzz/fuzz_targets/main.rs
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(PYTHON) -m ruff format --check $(TYPED) $(TYPED_APART) clients/python/tests
	$(PYTHON) -m ruff check $(TYPED) $(TYPED_APART) clients/python/tests
	$(PYTHON) -m mypy $(TYPED)
	set -e; for folder in $(TYPED_APART); do MYPYPATH=clients/python $(PYTHON) -m mypy $$folder; done
	Rscript -e 'quit(status = length(print(lintr::lint_dir("tests"))) > 0)'

# Licences, and dependencies that nothing uses. .ci/run installs both tools in target/tools, unless they are on the PATH.
dependencies: export PATH := $(PATH):$(CURDIR)/target/tools/bin
dependencies:
	cargo deny --locked check licenses
	cargo machete

# The known answers again, with AES, POLYVAL and the curve in software.
portable:
	RUSTFLAGS='--cfg aes_backend="soft" --cfg polyval_backend="soft" --cfg curve25519_dalek_backend="serial"' \
		cargo test --locked --target-dir target/portable -p weft-protocols --lib --test vectors --test ot --test lattice \
		--config profile.dev.package.weft-protocols.opt-level=1 --config profile.dev.package.weft-circuits.opt-level=1

agreement:
	cargo test --workspace --locked --test statistics -- --ignored --nocapture _agree_with_r

# Both packages, around the binary that the Rust tests use.
clients:
	cargo test --workspace --locked --no-run
	rm -rf target/r && mkdir -p target/r/library
	cp target/debug/weft target/r/weft-$(VERSION)-linux-amd64
	cd target/r && strip weft-* && sha256sum weft-* > SHA256SUMS
	clients/r/build.sh target/r target/r
	R CMD INSTALL --library=target/r/library target/r/weft_$(VERSION).tar.gz
	WEFT_TEST_SEED=$(CURDIR)/target/debug/examples/seed clients/r/check.sh target/r/weft_$(VERSION).tar.gz
	R_LIBS=$(CURDIR)/target/r/library $(PYTHON) -m pytest --quiet

simulate:
	cargo test --workspace --locked --no-fail-fast --test cli --test statistics -- --ignored --nocapture --skip hostile::

# A thousand worlds of ten schedules. WEFT_WORLDS=0..100 takes a part of them.
hostile:
	cargo test --workspace --locked --test cli -- --ignored --nocapture hostile::ten_thousand

# The guide to training, through a real SuperLink and SuperNodes on loopback. It takes about five minutes.
superlink:
	cargo test --workspace --locked --no-run
	$(PYTHON) -m pytest --quiet --capture=no -m superlink clients/python/tests/test_mortality.py

# PYTHON must have PyTorch and Opacus.
opacus:
	cargo test --workspace --locked --no-run
	$(PYTHON) -m pytest --quiet -m opacus clients/python/tests/test_opacus.py

# It needs nightly Rust and `cargo install --locked cargo-fuzz`. New inputs go to target/, and crashes to
# fuzz/artifacts/. With so much code, the entropic schedule would take a quarter of the time.
FUZZ_TARGETS ?= $(notdir $(wildcard fuzz/corpus/*))
FUZZ_SECONDS ?= 600
fuzz:
	set -e; for target in $(FUZZ_TARGETS); do \
		mkdir -p target/corpus/$$target; \
		cargo +nightly fuzz run --sanitizer none --debug-assertions --target-dir target/fuzz $$target \
			target/corpus/$$target fuzz/corpus/$$target -- -max_total_time=$(FUZZ_SECONDS) -timeout=60 -entropic=0; \
	done

# SECTIONS names some, such as "kernel million". PEERS is a Python that has benches/requirements.txt. MAX_VALUES cuts the
# kernel's jobs to so many values, for a quick look.
PEERS ?= target/peers/bin/python
BASELINE ?= target/baseline/target/release/weft
CLIENTS ?= python r
bench: $(PEERS) $(BASELINE) $(if $(filter r,$(CLIENTS)),target/bench-r/weft/DESCRIPTION)
	PEERS=$(abspath $(PEERS)) BASELINE=$(abspath $(BASELINE)) CLIENTS="$(CLIENTS)" MAX_VALUES=$(MAX_VALUES) \
		R_LIBS=$(CURDIR)/target/bench-r:$$R_LIBS cargo bench --locked --bench main -- $(SECTIONS)

# Beside Flower's SecAgg+. PYTHON must have .ci/flower.txt.
bench-training: build
	set -e; for size in "10 1000" "10 1000000" "100 1000000"; do \
		PYTHONPATH=clients/python $(PYTHON) benches/training.py target/release/weft $$size; \
	done

# The R package without a binary, since the benchmark gives it the one that it measures.
target/bench-r/weft/DESCRIPTION: $(wildcard clients/r/weft/R/* clients/r/weft/[A-Z]*)
	mkdir -p target/bench-r
	R CMD INSTALL --no-docs --library=target/bench-r clients/r/weft

# Version 0.1.0, from this repository's history.
target/baseline/target/release/weft:
	mkdir -p target/baseline
	git archive 9bcb134 | tar -x -C target/baseline
	cd target/baseline && cargo build --locked --release --target-dir target

target/peers/bin/python: benches/requirements.txt
	$(PYTHON) -m venv --copies target/peers
	$@ -m pip install --quiet -r $< || { rm $@; false; }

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
