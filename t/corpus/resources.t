#!/bin/bash
# Registers and frames of real compilers' code, by ptxas and by estimate; and unified memory under libgomp.
. "$(dirname "$0")/../lib.sh"
need_peers nvcc cuda13 offload-gcc
export NVPTX_RUN_DEVICE=cpu NVPTX_CACHE_DIR=$PWD/cache
ptxas=$PEERS/cuda13/bin/ptxas

ok 'the kernels compile' "$PEERS/nvcc/bin/nvcc" -ptx "$T/launch/resources.cu"
churn() { nvptx-launch --block="$1" resources.ptx churn scratch:f64:1088 3; }
deep() { nvptx-launch --stack-size=1024 resources.ptx deep scratch:s32:32 scratch:f64:1 "$1"; }
for NVPTX_PTXAS in none "$ptxas"; do
  export NVPTX_PTXAS
  fails "too many registers for 1,024 threads (${NVPTX_PTXAS##*/})" 1 'out of resources' churn 1024
  ok 'but not for 256' churn 256
  fails 'a recursion of 30 calls overflows' 1 'stack overflow' deep 30
  ok 'and one of 15 does not' deep 15
done
registers=$(nvptx-verify --resources resources.ptx | awk '$1 == "churn" { print $3 }')
fails "the registers are those of ptxas" 1 "at $registers registers" churn 1024
fails 'through the driver too' 1 "at $registers registers" \
  nvptx-emulate nvptx-launch --device=cuda --block=1024 resources.ptx churn scratch:f64:1088 3

mkdir tools
for tool in as ld; do ln -s "$BIN/nvptx-none-$tool" tools/$tool; done
export NVPTX_PTXAS=none
build() {
  env -u NVPTX_PTXAS "$PEERS/offload-gcc/bin/gcc" -O2 -fopenmp -foffload=nvptx-none \
    -foffload-options=nvptx-none=-B"$PWD/tools/" "$T/offload/$1.c" -o "$1"
}
ok 'a region that recurses' build recursion
is 'runs while it is shallow' "$(nvptx-emulate ./recursion 10)" 1
fails "and then overflows a GPU's stack" 1 'stack overflow' nvptx-emulate ./recursion 200
is 'until that is raised' "$(GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE=16384 nvptx-emulate ./recursion 200)" 1

ok 'a program that requires unified memory' build unified
fails 'does not fall back to the host' 1 '--unified-memory' nvptx-emulate ./unified
is 'and runs with that option' "$(nvptx-emulate --unified-memory ./unified)" '0 199998'
is 'under the checks too' "$(nvptx-emulate --unified-memory --check=all ./unified 2>&1)" '0 199998'
finish
