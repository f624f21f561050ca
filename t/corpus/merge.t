#!/bin/bash
# With --merge the torture tests pass as before, and ptxas takes each module as a whole program.
. "$(dirname "$0")/../lib.sh"
. "$T/ld/lib.sh"
. "$ROOT/scripts/corpus-cases.sh"
need_peers corpus cuda13

export LDFLAGS=--merge
ok 'the torture tests' "$ROOT/scripts/torture"

for LDFLAGS in --merge '--merge --gc-sections'; do
  for name in $(corpus_cases | awk '$2 == 1 && ++count % 151 == 0 { print $1 }'); do
    rm -f merged
    link_case "$name" merged
    ptxas_takes "$name with $LDFLAGS" merged -O0
  done
done

nvptx-extract "$PEERS/cuda13/lib/libcudadevrt.a" | nvptx-ld --merge - "$T/ld/child-launch.ptx" -o runtime.ptx
ok "nvcc's code from NVIDIA's own library" nvptx-verify --cuda-path="$PEERS/cuda13" --link runtime.ptx
finish
