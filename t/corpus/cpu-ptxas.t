#!/bin/bash
# NVIDIA's assembler accepts the CPU device's test programs, so they test real PTX and a GPU can run them.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
need_peers cuda12
PATH=$PEERS/cuda12/bin:$PATH

for file in "$T"/cpu/support.ptx "$T"/cpu/{programs,cases,kernels}/*.ptx "$T"/launch/*.ptx; do
  ok "${file#"$T"/}" ptxas -c --gpu-name sm_90 -o out.o "$file"
done
for file in "$T"/cpu/edges/*.txt; do
  image_of "$file" >table.ptx
  ok "${file#"$T"/}" ptxas -c --gpu-name sm_100 -O0 -o out.o table.ptx
done
finish
