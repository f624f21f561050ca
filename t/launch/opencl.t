#!/bin/bash
# What nvptx-clcc compiles runs, and agrees with PoCL, which runs the same source on the host.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need_commands cc clang-19
export NVPTX_RUN_DEVICE=cpu POCL_CACHE_DIR=$PWD/pocl OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd
[ -f $OCL_ICD_VENDORS ] || skip_all 'needs PoCL'
cc -O2 "$T/opencl/launch.c" -lOpenCL -o opencl-launch 2>/dev/null || skip_all "needs OpenCL's headers and loader"
source=$T/opencl/compared.cl

backends=(clang)
ok 'Clang compiles the kernels' nvptx-clcc --backend=clang "$source" -o clang.ptx
if [ -d "$PEERS/driver/lib" ]; then
  backends+=(nvidia)
  LD_LIBRARY_PATH=$PEERS/driver/lib ok "so does NVIDIA's compiler" nvptx-clcc --backend=nvidia "$source" -o nvidia.ptx
else
  # shellcheck disable=SC2016
  skip 'needs $PEERS/driver'
fi
awk 'BEGIN { for (x = 1; n++ < 4096;) print (x = x * 16807 % 2147483647) % 256 }' >values

# within_rounding FILE FILE
within_rounding() {
  paste "$1" "$2" | awk 'NF != 2 || !(($1 - $2) ^ 2 <= (1e-6 * $1) ^ 2) { print; wrong = 1 } END { exit wrong }'
}

# agrees COMPARISON KERNEL ARGUMENT...
agrees() {
  local backend
  ./opencl-launch "$source" "${@:2}" >expected
  ok "$2: PoCL gives a result" grep -q '[1-9]' expected
  for backend in "${backends[@]}"; do
    nvptx-launch --timeout=120 "$backend.ptx" "${@:2}" >got
    ok "$2: $backend agrees" "$1" expected got
  done
}
agrees diff work_items --grid=2,3,4 --block=4,3,2 out:u32:576
agrees diff sums --grid=32 --block=128 in:s32:values local:s32:128 out:s32:32
agrees diff histogram --grid=64 --block=64 in:u8:values out:u32:16
agrees diff integers --grid=16 --block=64 inout:s32:values in:s32:values s32:1,-3,70001,5 -7
agrees diff exact --grid=64 --block=64 in:f32:values out:f32:4096 out:f64:4096
agrees within_rounding functions --grid=64 --block=64 inout:f32:values
agrees diff print 6
finish
