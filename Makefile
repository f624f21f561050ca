PREFIX = /usr/local
DESTDIR =
CARGO = cargo
CARGO_TARGET_DIR ?= target
JOBS = $(shell nproc)

# The corpus, nvptx-tools and NVIDIA's tools, where `make peers` has put them: see docs/testing.md.
PEERS ?= $(wildcard $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/nvptx-peers)
BIN = $(abspath $(CARGO_TARGET_DIR))/release
export BIN PEERS PREFIX DESTDIR CARGO_TARGET_DIR

SHELL_SCRIPTS = $(shell grep -rlE '^\#!.*(bash|/sh)|^\# shellcheck shell=' .ci scripts t --exclude-dir=fuzz)

SHELL_TESTS = $(filter-out t/corpus/%,$(wildcard t/*/*.t))

PORTABILITY = check-msrv check-aarch64 check-ppc64le check-overflow

.PHONY: all demo dist peers check check-stubs check-corpus check-offload check-gpu gpu-kit $(PORTABILITY) lint bench bench-scale fuzz fuzz-engine install uninstall clean need-peers

all:
	$(CARGO) build --release --locked

demo: all
	@scripts/demo

check: all
	$(CARGO) test --locked --workspace
	prove -j$(JOBS) --exec bash $(SHELL_TESTS)

peers:
	scripts/peers/get-peers
	scripts/peers/get-offload-gcc
	scripts/peers/build-gcc

check-stubs:
	scripts/check-stubs

check-corpus: need-peers all
	prove -j$(JOBS) --timer --exec bash t/corpus/*.t

# PATTERN, SLICE, MODES, TIMEOUT, LDFLAGS and LOGS: see the script.
check-offload: all
	JOBS=$(JOBS) scripts/check-offload '$(PATTERN)'

check-gpu: all
	scripts/check-gpu

gpu-kit: all
	scripts/gpu-kit $(CARGO_TARGET_DIR)/gpu-kit.tar.gz

$(PORTABILITY):
	JOBS=$(JOBS) scripts/check-portability $(@:check-%=%) $(TESTS)

lint:
	$(CARGO) fmt --check
	rustfmt --check --edition 2024 t/fuzz/*.rs
	$(CARGO) clippy --locked --all-targets -- -D warnings
	RUSTFLAGS='--cfg fuzzing' $(CARGO) clippy --locked --manifest-path t/fuzz/Cargo.toml \
	  --target-dir $(CARGO_TARGET_DIR)/fuzz-lint -- -D warnings
	shellcheck --external-sources --source-path=SCRIPTDIR:t $(SHELL_SCRIPTS)
	ruff check --no-cache --select=E,F,I,B,ANN --ignore=ANN401 --line-length=120 t scripts
	mypy --strict --ignore-missing-imports --cache-dir=$(CARGO_TARGET_DIR)/mypy t/driver/*.py
	mypy --strict --cache-dir=$(CARGO_TARGET_DIR)/mypy t/engine/*.py t/validate/*.py scripts/peers/*.py
	mypy --strict --cache-dir=$(CARGO_TARGET_DIR)/mypy t/textures/*.py
	mypy --strict --cache-dir=$(CARGO_TARGET_DIR)/mypy t/matrix/*.py
	mandoc -Tlint -Wwarning man/*.[157]

bench: need-peers all
	scripts/bench $(WORKLOADS)

bench-scale: all
	scripts/bench-scale $(WORKLOADS)

fuzz: all
	scripts/fuzz $(TARGETS)

SECONDS_TO_FUZZ = 600
fuzz-engine: all
	PATH=$(BIN):$$PATH python3 -B t/engine/fuzz.py --first=$$(date +%s)000 --seconds=$(SECONDS_TO_FUZZ) --keep=$(CARGO_TARGET_DIR)

# Builds only when nothing is built yet, so that `sudo make install` works where root has no cargo.
install:
	@test -x $(BIN)/nvptx-ld && ! command -v $(CARGO) >/dev/null || $(MAKE) all
	scripts/install install

dist: all
	scripts/dist $(CARGO_TARGET_DIR)/dist

uninstall:
	scripts/install uninstall

clean:
	$(CARGO) clean

need-peers:
	@test -d "$(PEERS)/corpus" || { echo 'run `make peers` first, or set PEERS: see docs/testing.md' >&2; exit 1; }
