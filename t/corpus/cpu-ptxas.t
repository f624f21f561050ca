#!/bin/bash
# NVIDIA's assembler accepts the CPU device's test programs, so they test real PTX and a GPU can run them.
# It runs no command of $BIN.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
need_peers cuda12 cuda13
PATH=$PEERS/cuda12/bin:$PATH

for file in "$T"/cpu/support.ptx "$T"/cpu/{programs,cases,kernels}/*.ptx "$T"/launch/*.ptx; do
  gpu=$(grep -om 1 '^\.target sm_1[0-9][0-9]' "$file" || echo sm_90)
  ok "${file#"$T"/}" ptxas -c --gpu-name "${gpu#.target }" -o out.o "$file"
done
for file in "$T"/cpu/edges/*.txt; do
  image_of "$file" >table.ptx
  release=$(grep -q '^\.version 9' table.ptx && echo 13 || echo 12)
  ok "${file#"$T"/}" "$PEERS/cuda$release/bin/ptxas" -c --gpu-name sm_100 -O0 -o out.o table.ptx
done
finish
