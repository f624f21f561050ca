#!/bin/bash
# Real compilers' code that counts on lockstep, on whole vectors, or on others getting their turn.
. "$(dirname "$0")/../lib.sh"
need_peers nvcc offload-gcc
cases=$T/engine/cases
export NVPTX_RUN_DEVICE=cpu
mkdir tools
for tool in as ld; do ln -s "$BIN/nvptx-none-$tool" tools/$tool; done

# offload DRIVER FLAG FILE
offload() {
  ok "$3 builds" "$PEERS/offload-gcc/bin/$1" -O2 "$2" -foffload-options=nvptx-none=-B"$PWD/tools/" "$cases/$3" -o "${3%.*}"
}

# gives NAME RESULT COMMAND...: in each engine.
gives() {
  local native
  for native in never hot always; do
    NVPTX_CPU_NATIVE=$native try "${@:3}"
    is "$1, native code $native" "$status $(xargs <<<"$out")$err" "0 $2"
  done
}

offload gcc -fopenmp simd-safelen.c
gives 'a simd loop whose iterations depend on earlier ones' '0 wrong' nvptx-emulate --require-launch ./simd-safelen
offload gcc -fopenacc openacc-switch.c
gives 'switches in loops' '' nvptx-emulate --require-launch ./openacc-switch

offload gcc -fopenmp no-reduction.c
try nvptx-emulate --threads=1 ./no-reduction
ok 'a missing reduction loses updates' test "$status" = 0 -a "$out" -lt 2000
offload gfortran -fopenmp partly-written.f90
try nvptx-emulate ./partly-written
has 'cells that a kernel has not written come back as NaNs' "$status $out" '1 ' NaN
ok 'and --fill=0 hides that' nvptx-emulate --fill=0 ./partly-written

for name in lookback poll-with-vote semaphore-sleeps torn-vector-access; do
  ok "$name.cu builds" "$PEERS/nvcc/bin/nvcc" -ptx "$cases/$name.cu"
done
launch=(nvptx-launch --timeout=120)
gives 'a chain of blocks on many threads' 100000 "${launch[@]}" --threads=64 --grid=100000 --block=64 lookback.ptx lookback out:s32:1
gives 'polling with a vote' 2000 "${launch[@]}" --check --block=64 poll-with-vote.ptx vote out:s32:1 1000
gives 'a semaphore among lanes' 32 "${launch[@]}" --block=32 semaphore-sleeps.ptx take out:s32:1
gives 'no vector tears' '0 0' "${launch[@]}" --threads=2 --grid=2 torn-vector-access.ptx tear out:u32:2
finish
