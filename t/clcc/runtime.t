#!/bin/bash
# nvptx-clcc's OpenCL runtime back end, with a stand-in for the ICD loader.
. "$(dirname "$0")/../lib.sh"
need_commands cc

build=(cc -shared -fPIC -o libOpenCL.so.1 "$T/opencl/libOpenCL.c")
if cc -E -x c - <<<'#include <CL/cl.h>' &>/dev/null; then
  ok "the stand-in has the prototypes and constants of Khronos's header" "${build[@]}" -DWITH_CL_H -Werror
else
  "${build[@]}" || exit
  skip 'needs CL/cl.h to check the stand-in'
fi
export LD_LIBRARY_PATH=$PWD STANDIN_PLATFORMS=oN
echo 'kernel' >k.cl

ok "builds on NVIDIA's platform, past another" \
  nvptx-clcc --opencl-runtime --flags '-cl-nv-arch sm_75 -cl-std=CL2.0 -DX -cl-mad-enable' -i k.cl -o k.ptx
has 'with the options and the source' "$(cat k.ptx)" \
  'options: -cl-std=CL2.0 -cl-nv-arch sm_75 -cl-mad-enable' '#define X 1' '#include "k.cl"'
is 'the PTX does not end in NUL' "$(tr -cd '\0' <k.ptx | wc -c)" 0
has 'the device chooses the defaults' "$(nvptx-clcc --backend=runtime k.cl)" $'options: \n'
has '--compiler-path names the loader' \
  "$(LD_LIBRARY_PATH='' nvptx-clcc --opencl-runtime --compiler-path=libOpenCL.so.1 k.cl)" .version

fails 'a failed build shows the log' 1 '<stdin>:2:1: error: as ordered' nvptx-clcc --opencl-runtime <<<$'\n#error'
fails 'options that it refuses' 1 'refuses the options "-cl-bad"' nvptx-clcc --opencl-runtime --flags -cl-bad k.cl
fails '-m32 is not dropped' 1 'cannot honour -m32' nvptx-clcc --opencl-runtime -m32 k.cl
STANDIN_BINARY=ELF fails 'a binary that is not PTX' 1 'produced no PTX' nvptx-clcc --opencl-runtime k.cl
STANDIN_PLATFORMS='' fails 'no platform' 1 'there is no NVIDIA OpenCL platform' nvptx-clcc --opencl-runtime k.cl
STANDIN_PLATFORMS=o fails "another's platform" 1 'no NVIDIA OpenCL platform, only Other OpenCL' \
  nvptx-clcc --opencl-runtime k.cl
STANDIN_PLATFORMS=n fails 'no device' 1 'has no GPU' nvptx-clcc --opencl-runtime k.cl
for call in clGetPlatformIDs clGetDeviceIDs clCreateContext clCreateProgramWithSource clBuildProgram clGetProgramInfo; do
  STANDIN_FAIL=$call fails "$call fails" 1 "$call returned error -6" nvptx-clcc --opencl-runtime k.cl
done
finish
