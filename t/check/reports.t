#!/bin/bash
# Whole reports, held against the files in check/reports. UPDATE=1 writes those anew.
. "$(dirname "$0")/../lib.sh"
need_commands cc clang-19 gcc-12 x86_64-linux-gnu-accel-nvptx-none-gcc-12
[ -z "$EMULATOR" ] || skip_all 'needs a compiler for the same processor'
cp "$T"/check/{cases.h,cuda.cu,driver.c,mappings.c} .

# snapshot NAME COMMAND...: the numbers of lines are left out, since the lines of kernels are quoted.
snapshot() {
  try "${@:2}"
  sed -E 's| at [^ ]*/| at |; s| and [^ ]*/| and |; s/ \([^ ]+:[0-9]+\)$//; s/(\.cu?):[0-9]+/\1/g; s/(_omp_fn.)[0-9]+/\1N/g' <<<"$err" >report
  [ -z "${UPDATE-}" ] || cp report "$T/check/reports/$1.txt"
  is "the report of $1" "$((status > 0)) $(cat report)" "1 $(cat "$T/check/reports/$1.txt")"
}

clang-19 -x cuda --cuda-device-only -nogpuinc -nogpulib --cuda-gpu-arch=sm_70 --cuda-feature=+ptx70 \
  -w -S -gline-tables-only -O2 cuda.cu -o cuda.ptx || exit
for name in no_guard double_free wide_store unset_local absent_lane next_lane narrow_atomic no_acquire early_return; do
  snapshot $name nvptx-launch --device=cpu --threads=1 --check=all --grid=2 --block=64 cuda.ptx $name scratch:s32:128 scratch:s32:128 128
done

ln -s "$BIN/libnvptx_cuda.so" libcuda.so
cc -g -o driver driver.c -L. -lcuda || exit
for name in freed readback no_event apart download; do
  snapshot $name nvptx-emulate --check=all ./driver $name
done
snapshot leak nvptx-emulate --check=leaks ./driver leak

mkdir tools
for tool in as ld; do ln -s "$BIN/nvptx-none-$tool" tools/$tool; done
build=(gcc-12 -g -w -O1 -no-pie -fopenacc -foffload=nvptx-none -foffload-options=nvptx-none="-B$PWD/tools/" mappings.c)
"${build[@]}" -o wrong && "${build[@]}" -DCORRECT -o right || exit
for name in not_updated not_copied_back overwritten deleted_early shared_sum never_unmapped; do
  snapshot $name nvptx-emulate --threads=1 --check=all,stale,leaks ./wrong $name
  try nvptx-emulate --check=all,stale,leaks ./right $name
  is 'and its cure has none' "$status $err" '0 '
done
finish
