#!/bin/bash
# CUDA programs that nvcc or Clang builds, under nvptx-emulate or elsewhere.
. "$(dirname "$0")/../lib.sh"
. "$T/cudart/lib.sh"
project=$T/cudart/project

ok 'nvcc builds with its defaults' nvptx-emulate nvcc -DMANAGED "$T/cudart/runtime.cu" -o static
run_cases static
try nvptx-emulate ./static sticky_error
has 'a fault has its source line, though none was asked for' "$err" 'runtime.cu:15'
try nvptx-emulate ./static what_is_lacking
has 'what we lack is named' "$err" 'support cudaImportExternalMemory' 'cudaGraphicsMapResources, nor any other graphics'
has 'and so is a flag' "$err" 'cannot register read-only memory'
lacks 'for which its function is not blamed' "$err" 'support cudaHostRegister'
NVPTX_CPU_NATIVE=always ok 'generated code reads constants through a pointer too' nvptx-emulate ./static constants_through_a_pointer
is 'the program needs no library of CUDA to start' "$(readelf -d static | grep 'NEEDED.*libcuda')" ''

ok 'nvcc builds elsewhere with a shared runtime' nvcc -cudart shared --default-stream per-thread "$T/cudart/runtime.cu" \
  -Xlinker "--disable-new-dtags,-rpath,$TOOLKIT/lib" -o shared
has "whose DT_RPATH names NVIDIA's" "$(readelf -d shared)" "(RPATH)"
run_cases shared

if command -v clang++-19 >/dev/null; then
  ok 'Clang builds elsewhere' clang++-19 "@$TOOLKIT/clang/flags" --offload-arch=sm_75 -O1 "$T/cudart/runtime.cu" \
    -L"$TOOLKIT/lib" -lcudart -o clang
  run_cases clang
  ok 'and under nvptx-emulate, without PTX and with the static runtime' nvptx-emulate clang++-19 "@$TOOLKIT/clang/flags" \
    --no-cuda-include-ptx=all --offload-arch=sm_80 -O1 "$T/demo/scale.cu" -L"$TOOLKIT/lib" -lcudart_static -o scale
  is 'which runs' "$(nvptx-emulate ./scale)" 'the last value is 1998'
else
  skip 'needs clang++-19'
fi

ok 'nvcc builds for machine code alone' nvptx-emulate nvcc -arch=compute_80 -code=sm_80,sm_86 -DOVERRUN "$T/demo/scale.cu" -o overrun
try nvptx-emulate --check=all ./overrun
has 'and --check finds its overrun' "status $status: $err" 'status 125' 'scale.cu:6'

cat >named.cu <<END
namespace pool { template <class T> T *take() { T *made; cudaMalloc(&made, sizeof *made); return made; } }
__global__ void set(int *values) { values[1] = 1; }
int main() { set<<<1, 1>>>(pool::take<int>()); return cudaDeviceSynchronize(); }
END
nvptx-emulate nvcc named.cu -o named
fails "the host's calls in a report are demangled" 125 'pool::take<int>()' nvptx-emulate --check ./named

cat >header.cu <<END
__global__ void count(int *total) { atomicAdd(total + 1, 1); }
END
nvcc -ptx -lineinfo header.cu
try nvptx-launch --device=cpu --check header.ptx count scratch:s32:1
has "a mistake within CUDA's headers is put at the user's line" "$(tail -n 1 <<<"$err")" 'header.cu:1'

ok 'nvcc links device code' nvptx-emulate nvcc -rdc=true -gencode=arch=compute_86,code=sm_86 "$project"/{linked,step}.cu -o linked
is "which keeps the build's own target" "$(nvptx-emulate ./linked)" 'compiled for 860'
# The wheels have libnvvm in another place than nvlink looks for it.
mkdir toolkit
cp -rs "$TOOLKIT"/{bin,nvvm} toolkit
ln -s "$TOOLKIT"/{include,lib} toolkit
cp --remove-destination "$TOOLKIT/bin/nvcc" toolkit/bin
mkdir -p toolkit/nvvm/lib64
ln -sf "$TOOLKIT/lib/libnvvm.so.4" toolkit/nvvm/lib64/libnvvm.so
ok 'nvcc compiles to LTO code alone' nvptx-emulate nvcc -dc -gencode=arch=compute_80,code=lto_80 "$project"/{linked,step}.cu
ok 'and links it' nvptx-emulate toolkit/bin/nvcc -dlto -arch=sm_80 linked.o step.o -o linked
is 'which runs' "$(nvptx-emulate ./linked)" 'compiled for 800'

nvptx-emulate nvcc -rdc=true -arch=native "$T/cudart/nested.cu" -o nested
fails 'dynamic parallelism is refused by name' 1 'does not support dynamic parallelism' nvptx-emulate ./nested

build_count() { g++ -I"$TOOLKIT/include" "$project/count.cpp" "$TOOLKIT/lib/libcudart_static.a" "$@"; }
build_count -o theirs
fails "NVIDIA's static runtime is told how to rebuild" 1 'build it again from scratch under nvptx-emulate' nvptx-emulate ./theirs
# NVIDIA's closed libraries hold that runtime, and are known by their names.
build_count -shared -fPIC -o libcublas.so.13
g++ ./libcublas.so.13 -o blas
fails 'cuBLAS is refused by name' 1 "cuBLAS (./libcublas.so.13) is NVIDIA's machine code" nvptx-emulate ./blas

if command -v cmake >/dev/null; then
  ok 'CMake configures for machine code alone' nvptx-emulate cmake -S "$project" -B b -DCMAKE_CUDA_ARCHITECTURES=75-real
  try nvptx-emulate --require-launch sh -c 'cmake --build b && ctest --test-dir b'
  has 'and a later session builds and tests' "status $status: $out$err" 'status 0' '100% tests passed, 0 tests failed out of 3'
else
  skip 'needs cmake'
fi

export LD_LIBRARY_PATH=$PEERS/cuda13/lib
ok 'a client of NVRTC and nvJitLink builds' nvptx-emulate cc -I"$PEERS/cuda13/include" "$T/cudart/compilers.c" \
  -L"$PEERS/cuda13/lib" -lnvrtc -lnvJitLink -lcuda -o compilers
for case in 'alone 40' 'linked 48'; do
  read -r cubin registers <<<"$case"
  try nvptx-emulate ./compilers "$cubin"
  is "its cubin runs within its limit on registers, $cubin" "$status $out" "0 42 700 $registers"
  has 'and a fault has its line' "$err" 'store.cu:2'
done
echo '.version 7.8 .target sm_75 .address_size 64
.entry store(.param .u64 out) { .reg .u64 p; ld.param.u64 p, [out]; st.u32 [p], 42; }' >store.ptx
nvptx-emulate ptxas -arch=sm_75 --maxrregcount 56 store.ptx -o store.cubin
try nvptx-emulate ./compilers store.cubin
is 'and so does one from ptxas' "$status $out" '0 42 700 56'

nvcc -ptx -rdc=true "$project/step.cu"
ptxas -c -arch=sm_75 step.ptx -o plain.cubin
nvptx-emulate ptxas -c -arch=sm_75 step.ptx -o kept.cubin
ok 'a cubin that keeps its PTX has all its other bytes in place' cmp -i 64 -n $(($(stat -c %s plain.cubin) - 64)) {plain,kept}.cubin
ok 'and nvlink takes it' nvlink -arch=sm_75 kept.cubin -o whole.cubin
finish
