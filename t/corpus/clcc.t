#!/bin/bash
# nvptx-clcc with both generations of NVIDIA's compiler library, and ptxas on the PTX of all three
# real compilers.
. "$(dirname "$0")/../lib.sh"
. "$T/opencl/real-compiler.sh"
need_peers corpus driver cuda12 cuda13

newer=--compiler-path=$PEERS/driver/lib/libnvidia-nvvm.so.4
older=--compiler-path=$PEERS/driver/lib/libnvidia-compiler.so
check_compiler 535 "$newer"
check_compiler 470 "$older"
has 'the library is the first choice, and the newer one wins' \
  "$(LD_LIBRARY_PATH=$PEERS/driver/lib nvptx-clcc "$PEERS/corpus/opencl/add.cl")" '.version 8.2'

for compiler in "$newer" "$older" --backend=clang; do
  name=${compiler##*[/=]}
  for source in "$PEERS/corpus/opencl/add.cl" "$T/opencl/kernels.cl"; do
    for options in '' '-cl-nv-arch sm_75 -cl-nv-maxrregcount=24 -g -cl-fast-relaxed-math' -cl-opt-disable; do
      rm -f k.ptx
      ok "$name compiles ${source##*/} $options" nvptx-clcc "$compiler" --flags "$options" -i "$source" -o k.ptx
      for release in 12 13; do
        ok "ptxas $release accepts it" "$PEERS/cuda$release/bin/ptxas" --gpu-name sm_75 k.ptx -o k.cubin
      done
    done
  done
done
printing='__kernel void k(PARAMETER int *a) { printf("%s %d %u\n", "text", *a, get_work_dim()); }'
for compiler in "$newer" "$older" --backend=clang; do
  has "${compiler##*[/=]} needs no temporary folder" \
    "$(TMPDIR=$PWD/missing nvptx-clcc "$compiler" -c -O2 -DPARAMETER=__global <<<"$printing")" vprintf %envreg9
done
for space in __global __constant; do
  nvptx-clcc --backend=clang -DPARAMETER=$space -o k.ptx <<<"$printing"
  ok "ptxas accepts Clang's printf beside a $space parameter" "$PEERS/cuda13/bin/ptxas" --gpu-name sm_75 k.ptx -o k.cubin
done
kernel='__kernel void hog(__global float *a) {
  float v[64], sum = 0;
  _Pragma("unroll") for (int i = 0; i < 64; i++) v[i] = ((volatile __global float *)a)[i];
  _Pragma("unroll") for (int i = 64; i--;) ((volatile __global float *)a)[i] = sum += v[i] * v[63 - i];
}'
export NVPTX_PTXAS=$PEERS/cuda13/bin/ptxas
registers() { awk '$1 == "hog" { print $3 }'; }
for compiler in "$newer" "$older" --backend=clang; do
  name=${compiler##*[/=]}
  try nvptx-clcc "$compiler" -cl-nv-verbose -cl-nv-opt-level=3 <<<"$kernel"
  has "$name: -cl-nv-verbose leaves the PTX on standard output" "$out" '.entry hog'
  is "$name: and reports what nvptx-verify does" "$(registers <<<"$err")" \
    "$(nvptx-verify --resources <<<"$out" | registers)"
  ok "$name: which is many registers" test "$(registers <<<"$err")" -gt 32
  try nvptx-clcc "$compiler" -cl-nv-verbose -cl-nv-maxrregcount=32 <<<"$kernel"
  is "$name: unless they are limited" "$(registers <<<"$err")" 32
done
fails 'the report is never left out in silence' 1 nowhere \
  nvptx-clcc "$newer" -cl-nv-verbose --ptxas-path=nowhere <<<"$kernel"
finish
