#!/bin/bash
# The CUDA device against a stand-in for the driver: the calls, the limits and each failure.
. "$(dirname "$0")/../lib.sh"
. "$T/cuda/lib.sh"
export LD_LIBRARY_PATH=$PWD/driver
run=nvptx-none-run

is 'the call sequence' "$(calls $run image)" 'cuInit 0
cuDeviceGet 0
cuCtxCreate_v2 0
cuMemAlloc_v2
cuMemcpyHtoD_v2
cuMemGetInfo_v2
cuDeviceGetAttribute 16
cuDeviceGetAttribute 39
cuCtxSetLimit stack 102400
cuCtxSetLimit heap 268435456
cuLinkCreate_v2 optlevel=4 lineinfo=0 debuginfo=0
cuLinkAddData_v2 type=1 options=0
cuLinkAddData_v2 type=1 options=0
cuLinkComplete
cuModuleLoadData
cuLinkDestroy
cuModuleGetFunction __main
cuLaunchKernel grid=1,1,1 block=1,1,1 shared=1024
cuMemcpyDtoH_v2
cuCtxDestroy_v2'

try $run ./image '' -S 'é b'
is 'argv as typed, options stopping at the program; the status; silence' "$out $status $err" '[./image][][-S][é b] 4 '
is 'from standard input' "$(nvptx-run - x <image; echo $?)" $'[-][x]\n2'
for pair in 0:0 259:3 -1:255 none:255; do
  STANDIN_STATUS=${pair%:*} try $run image
  is "a status of ${pair%:*}" "$status" "${pair#*:}"
done
STANDIN_MODULES=given try $run image
ok 'the driver gets each module unchanged' cmp given image
STANDIN_MODULES=padded try $run <(printf '\0' && cat image && printf '\0\0')
ok 'but no empty one' cmp padded image
nvptx-as --no-verify "$T/demo/start.s" -o start.o
is 'a lone PTX file is an image' "$($run start.o; echo $?)" $'[start.o]\n1'

has 'short flags' "$(calls $run -S0x2000 -H 010000 -L 32 -O0 -g image)" \
  'stack 8192' 'heap 4096' 'block=32,1,1' 'optlevel=0 lineinfo=1 debuginfo=0'
has 'long flags' "$(calls $run --stack-size=7 --heap 8589934592 --lanes 2 --optlevel=2 --debuginfo image)" \
  'stack 7' 'heap 8589934592' 'block=2,1,1' 'optlevel=2 lineinfo=0 debuginfo=1'

# The stand-in holds 80 * 2048 threads.
stacks() { calls $run "$@" image | sed -n 's/cuCtxSetLimit stack //p' | paste -sd ' '; }
is 'the default stack is at most 128 KiB' "$(STANDIN_FREE=$((80 << 30)) stacks)" 131072
is 'and a multiple of 8' "$(STANDIN_FREE=$(((384 << 20) + 5007 * 80 * 2048)) stacks)" 5000
is 'and leaves room for the heap' "$(stacks -H $((8 << 30)))" 51608
is 'short of memory, it does not underflow' "$(STANDIN_FREE=$((300 << 20)) stacks)" 1024
is 'nor under the largest heap' "$(stacks -H 0xffffffffffffffff)" 1024
is 'it shrinks until the driver takes it' "$(STANDIN_MOST_STACK=20000 stacks)" '102400 51200 25600 12800'
STANDIN_MOST_STACK=0 fails 'but not for ever' 127 'could not set stack limit to 1024 bytes' $run image
STANDIN_MOST_STACK=20000 fails 'a size that was asked for does not shrink' 127 'smaller --stack-size' $run -S 32768 image

while read -r function nth phrase; do
  export STANDIN_FAIL="$function 999 $nth"
  try nvptx-run image
  has "$function fails" "$status $err" "127 nvptx-run: " "$phrase" 'unknown error (CUDA_ERROR_UNKNOWN, 999)'
  if [[ $function != cuInit && $function != cuDeviceGet && $function != cuCtxCreate_v2 ]]; then
    is 'and the context is destroyed' "$(calls $run image | tail -n 1)" cuCtxDestroy_v2
  fi
done <<'END'
cuInit 1 cuInit failed
cuDeviceGet 1 cuDeviceGet failed
cuCtxCreate_v2 1 cuCtxCreate failed
cuMemAlloc_v2 1 cuMemAlloc failed
cuMemcpyHtoD_v2 1 cuMemcpyHtoD failed
cuMemGetInfo_v2 1 cuMemGetInfo failed
cuDeviceGetAttribute 2 cuDeviceGetAttribute failed
cuCtxSetLimit 1 could not set stack limit
cuCtxSetLimit 2 could not set heap limit
cuLinkCreate_v2 1 cuLinkCreate failed
cuLinkAddData_v2 1 cuLinkAddData failed
cuLinkComplete 1 cuLinkComplete failed
cuModuleLoadData 1 cuModuleLoadData failed
cuModuleGetFunction 1 could not find kernel __main
cuLaunchKernel 1 error launching kernel
cuMemcpyDtoH_v2 1 error getting kernel result
END
unset STANDIN_FAIL
STANDIN_FAIL='cuInit 12345' fails 'a code that the driver has no name for' 127 'CUDA error 12345' $run image
STANDIN_FAIL='cuLaunchKernel 2' fails 'no memory for the launch' 127 'smaller --heap-size' $run image
has 'a fault follows the output so far' "$(STANDIN_FAIL='cuMemcpyDtoH_v2 700' $run image 2>&1)" \
  $'[image]\nnvptx-none-run: error getting kernel result: an illegal memory access'

export STANDIN_JIT_LOG=$'line 9; error : one\nfatal : two'
STANDIN_FAIL='cuLinkAddData_v2 218 2' fails 'a JIT error names the module' 127 'image[2] (defines main)' $run image
has 'and shows the log' "$err" $'\n  line 9; error : one\n  fatal : two'
lacks 'and does not blame a GPU that fits' "$err" 'the image needs'
STANDIN_FAIL='cuLinkAddData_v2 218' fails 'a lone module too' 127 'start.o (defines ' $run start.o
STANDIN_FAIL='cuLinkComplete 218' fails 'a link error shows the log' 127 'fatal : two' $run image

sed '0,/^.target/! s/^\.target .*/.target sm_90/; 0,/^.version/! s/^\.version .*/.version 8.7/' image >new
STANDIN_FAIL='cuLinkAddData_v2 218 2' fails 'an image that is too new for the GPU' 127 \
  'the image needs sm_90 or later, but Stand-in GPU is sm_86' $run new
has 'says which module, and what to do' "$err" 'new[2] (defines main) has .target sm_90' -march-map=sm_86
sed 's/sm_90/sm_90a/' new >specific
STANDIN_SM=100 STANDIN_FAIL='cuLinkAddData_v2 209 2' fails 'or only for another' 127 'needs exactly sm_90' $run specific
STANDIN_SM=90 STANDIN_FAIL='cuLinkAddData_v2 222 2' fails 'or too new for the driver' 127 \
  'needs PTX ISA 8.7, which is too new for the driver (CUDA 12.2)' $run new
has 'by this module' "$err" 'new[2] (defines main) has .version 8.7'

for step in cuLinkAddData_v2 cuMemcpyDtoH_v2; do
  STANDIN_HANG=$step fails "--timeout ends a $step that never does" 127 'timed out after 0.2 seconds' \
    $run --timeout=0.2 image
done
is 'a run that ends does not wait for its limit' "$($run --timeout=1e30 image; echo $?)" $'[image]\n1'

fails 'a full disk' 127 'cannot write <stdout>' sh -c "$run image >/dev/full"
for size in 1 100000; do
  exec {closed}> >(true)
  wait $!
  is "a closed pipe is quiet after $size bytes" "$($run image "$(printf "%${size}s")" 2>&1 >&"$closed")" ''
done

is 'nvptx-arch asks the same driver' "$(STANDIN_SM=75 nvptx-arch native)" "$(nvptx-arch sm_75)"
finish
