#!/bin/bash
# GCC's output under each option, and all of newlib, verify with each real ptxas.
. "$(dirname "$0")/../lib.sh"
need_peers corpus cuda11 cuda12 cuda13
corpus=$PEERS/corpus

for release in 11 12 13; do
  export NVPTX_PTXAS=$PEERS/cuda$release/bin/ptxas
  for source in "$corpus"/options/*.s; do
    nvptx-none-as --verify "$source" -o x.o 2>&1 || echo "failed: $source"
  done >said
  is "ptxas $release: options/, in silence" "$(cat said)" ''
  try nvptx-verify "$corpus/lib/libc.a"
  is "ptxas $release: libc.a, in silence" "$status$err" 0
  fails "ptxas $release: the user's line" 1 'line12.s:12: error' nvptx-as "$corpus/reports/line12.s"
done
finish
