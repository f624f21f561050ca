#!/bin/bash
# Kernels that Clang compiles give right results on grids of many blocks.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need_commands clang-19
# shellcheck source=../launch/algorithms.sh
. "$T/launch/algorithms.sh"
export NVPTX_RUN_DEVICE=cpu

for options in '-O0 -g' -O3; do
  # shellcheck disable=SC2086
  clang-19 -x cuda --cuda-device-only --cuda-gpu-arch=sm_75 --cuda-feature=+ptx78 -nogpuinc -nogpulib $options \
    -S "$T/launch/algorithms.cu" -o algorithms.ptx
  check_algorithms "clang $options" algorithms.ptx
done
finish
