#!/bin/bash
# nvptx-launch on the CUDA device, against a stand-in for the driver.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cuda/lib.sh
. "$T/cuda/lib.sh"
export LD_LIBRARY_PATH=$PWD/driver
cp "$T"/launch/*.ptx "$T/demo/square.ptx" .
echo 5 6 >input

export STANDIN_PARAMETERS='8 4'
square=(square.ptx square inout:u8:input -2)
is 'the calls' "$(calls nvptx-launch --grid=2,3,4 --block=5,6 -S 4096 "${square[@]}" | tail -n +4)" 'cuMemAlloc_v2
cuMemcpyHtoD_v2
cuCtxSetLimit stack 4096
cuCtxSetLimit heap 268435456
cuLinkCreate_v2 optlevel=4 lineinfo=0 debuginfo=0
cuLinkAddData_v2 type=1 options=0
cuLinkComplete
cuModuleLoadData
cuLinkDestroy
cuModuleGetFunction square
cuLaunchKernel grid=2,3,4 block=5,6,1 shared=0
cuCtxSynchronize
cuMemcpyDtoH_v2
cuCtxDestroy_v2'
try nvptx-launch "${square[@]}"
is 'the buffer comes back, apart from what the kernel prints' "$status $out/$err" $'0 6\n6/[buffer][fffffffe]'
is 'a wrong argument is found without the driver' "$(calls nvptx-launch square.ptx square 1 2.5)" ''
# stack BODY [DECLARATIONS]: what is set aside for each thread that the GPU can hold.
stack() {
  printf '.version 7.8\n.target sm_70\n.address_size 64\n%s .entry k { .reg .b64 %%a; %s }' "${2-}" "$1" >stack.ptx
  STANDIN_PARAMETERS='' STANDIN_FREE=$((80 << 30)) calls nvptx-launch stack.ptx k | sed -n 's/cuCtxSetLimit stack //p'
}
recursive='.func g; .func f { call g; } .func g { call f; }'
is 'a kernel reserves no large stack' "$(stack 'call a; call b;' ".func a {} .func b { call a; } $recursive")" 1024
is 'unless it recurses' "$(stack 'call f;' "$recursive")" 131072
is 'perhaps through an alias' "$(stack 'call f;' '.func g; .func f { call g; } .alias g, f;')" 131072
is 'or calls through a pointer' "$(stack 'p: .callprototype _ (); call %a, (), p;')" 131072
is 'or has alloca' "$(stack 'alloca.u64 %a, 16;')" 131072
has 'a file is written though nobody reads what the kernel prints' \
  "$(exec 3> >(true) && wait $! && nvptx-launch square.ptx square out:u8:1:kept 1 >&3; echo "$? $(<kept)")" '0 1'
has 'dynamic shared memory is opted in to' "$(calls nvptx-launch --shared=65536 "${square[@]}")" \
  'cuFuncSetAttribute 8 65536' shared=65536
fails 'and may be refused' 1 'could not give the kernel 200000 bytes' nvptx-launch --shared=200000 "${square[@]}"
STANDIN_FAIL='cuCtxSynchronize 700' fails 'a fault writes no output' 1 'error getting kernel result: an illegal' \
  nvptx-launch "${square[@]}"
STANDIN_HANG=cuCtxSynchronize fails '--timeout' 1 'timed out after 0.2 seconds' nvptx-launch --timeout=0.2 "${square[@]}"
STANDIN_FAIL='cuInit 100' try nvptx-launch square.ptx square inout:f32:input 1
is 'without a GPU, auto takes the CPU' "$out ${err%% (*}" $'25\n6 nvptx-launch: running on the CPU'

is 'a vector is one parameter' "$(STANDIN_PARAMETERS='16 8' nvptx-launch parameters.ptx vector u32:1,2,3,4 0)" \
  '[00000004000000030000000200000001][0000000000000000]'
STANDIN_PARAMETERS='' try nvptx-launch parameters.ptx variables --set=total=9 --get=total=u32
is 'a variable is set and read' "$out" 9
has 'by its symbol' "$(STANDIN_PARAMETERS='' calls nvptx-launch parameters.ptx idle --set=total=9)" \
  'cuModuleGetGlobal_v2 _ZN2ns5totalE' 'cuModuleGetFunction _Z4idlev'

export STANDIN_PARAMETERS='8 8 8 8' STANDIN_MODULES=given
has 'local arrays lie in dynamic shared memory' "$(calls nvptx-launch opencl.ptx runtime 0 local:3 local:16 0)" shared=144
is "and nothing is left for OpenCL's runtime" "$(tr -d '\0' <given | grep -cE '^[^/].*(envreg|\.const|\.ptr \.shared)')" 0
if [ -x "$PEERS/cuda12/bin/ptxas" ]; then
  ok 'ptxas takes what the driver is given' nvptx-verify --ptxas-path="$PEERS/cuda12/bin/ptxas" given
else
  # shellcheck disable=SC2016
  skip 'needs $PEERS/cuda12'
fi
finish
