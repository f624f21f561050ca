#!/bin/bash
# --check finds the mistakes planted in CUDA and OpenCL kernels, and none in their cures.
. "$(dirname "$0")/../lib.sh"
. "$T/check/lib.sh"
need_commands jq clang-19

cuda() {
  nvptx-launch --device=cpu --grid=2 --block=64 --shared=256 "${@:3}" "$1.ptx" "$2" scratch:s32:128 scratch:s32:128 128
}

opencl() {
  nvptx-launch --device=cpu --grid=2 --block=64 "${@:3}" "$1.ptx" "$2" scratch:s32:128 scratch:s32:128 local:s32:64 128
}

for level in -O0 -O2; do
  build=(clang-19 -x cuda --cuda-device-only -nogpuinc -nogpulib --cuda-gpu-arch=sm_70 --cuda-feature=+ptx70
    -w -S -gline-tables-only "$level" "$T/check/cuda.cu")
  "${build[@]}" -o wrong.ptx && "${build[@]}" -DCORRECT -o right.ptx || exit
  check_cases "CUDA $level" "$T/check/cuda.cu" cuda
done

try nvptx-clcc --backend=clang <<<'__kernel void k() {}'
if [[ $err == *'is not available'* ]]; then
  skip 'OpenCL needs libclc'
else
  for level in -O0 -O2; do
    build=(nvptx-clcc --backend=clang -g "$level" -I"$T/check" "$T/check/opencl.cl")
    "${build[@]}" -o wrong.ptx && "${build[@]}" -DCORRECT -o right.ptx || exit
    check_cases "OpenCL $level" "$T/check/opencl.cl" opencl
  done
fi
finish
