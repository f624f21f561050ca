PREFIX = /usr/local
DESTDIR =
CARGO = cargo
CARGO_TARGET_DIR ?= target
JOBS = $(shell nproc)

# The corpus, nvptx-tools and NVIDIA's tools, for check-corpus, check-offload, check-gpu and bench: see docs/testing.md.
PEERS ?=
BIN = $(abspath $(CARGO_TARGET_DIR))/release
export BIN PEERS PREFIX DESTDIR CARGO_TARGET_DIR

SHELL_SCRIPTS = $(shell grep -rlE '^\#!.*(bash|/sh)|^\# shellcheck shell=' .ci scripts t --exclude-dir=fuzz)

PORTABILITY = check-msrv check-aarch64 check-ppc64le check-overflow

.PHONY: all demo check check-corpus check-offload check-gpu $(PORTABILITY) lint bench bench-scale fuzz install uninstall clean need-peers

all:
	$(CARGO) build --release --locked

demo: all
	@scripts/demo

check: all
	$(CARGO) test --locked --workspace
	prove -j$(JOBS) --exec bash t/*.t

check-corpus: need-peers all
	prove -j$(JOBS) --timer --exec bash t/corpus/*.t

# PATTERN, SLICE, MODES, TIMEOUT, LDFLAGS and LOGS: see the script.
check-offload: all
	JOBS=$(JOBS) scripts/check-offload '$(PATTERN)'

check-gpu: all
	scripts/check-gpu

$(PORTABILITY):
	JOBS=$(JOBS) scripts/check-portability $(@:check-%=%) $(TESTS)

lint:
	$(CARGO) fmt --check
	rustfmt --check --edition 2024 t/fuzz/*.rs
	$(CARGO) clippy --locked --all-targets -- -D warnings
	RUSTFLAGS='--cfg fuzzing' $(CARGO) clippy --locked --manifest-path t/fuzz/Cargo.toml \
	  --target-dir $(CARGO_TARGET_DIR)/fuzz-lint -- -D warnings
	shellcheck --external-sources --source-path=SCRIPTDIR:t $(SHELL_SCRIPTS)
	ruff check --no-cache --select=E,F,I,B,ANN --ignore=ANN401 --line-length=120 t
	mypy --strict --ignore-missing-imports --cache-dir=$(CARGO_TARGET_DIR)/mypy t/driver/*.py
	mandoc -Tlint -Wwarning man/*.[157]

bench: need-peers all
	scripts/bench $(WORKLOADS)

bench-scale: all
	scripts/bench-scale $(WORKLOADS)

fuzz: all
	scripts/fuzz $(TARGETS)

# Builds only when nothing is built yet, so that `sudo make install` works where root has no cargo.
install:
	@test -x $(BIN)/nvptx-ld && ! command -v $(CARGO) >/dev/null || $(MAKE) all
	scripts/install install

uninstall:
	scripts/install uninstall

clean:
	$(CARGO) clean

need-peers:
	@test -d "$(PEERS)/corpus" || { echo 'set PEERS to the folder that docs/testing.md describes' >&2; exit 1; }
