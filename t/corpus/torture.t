#!/bin/bash
# GCC's torture tests and the program built with each option pass on the CPU device.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need_peers corpus

for suite in options torture-mgomp torture; do
  SLICE=1 ok "corpus/$suite passes" "$ROOT/scripts/torture" "$suite"
  tail -n 2 <<<"$out" | sed 's/^/# /'
done

# Most of these programs end before any function is busy enough to be compiled.
NVPTX_CPU_NATIVE=always ok "they pass as machine code too" "$ROOT/scripts/torture" options torture

CHECK=all ok "and the checks find only real mistakes in them" "$ROOT/scripts/torture"

listed=$(grep -c '^[^#]' "$T/cpu/expected-failures")
programs=("$PEERS"/corpus/{options,torture-mgomp,torture}/*.s)
ok "fewer than 0.5% are expected to fail" test $((listed * 200)) -lt "${#programs[@]}"
finish
