#!/bin/bash
# The launcher: which device it takes, and what it refuses before any device sees it.
. "$(dirname "$0")/../lib.sh"
. "$T/cuda/lib.sh"
on_gpu=$'[image]\n1'
on_cpu='there are 1229 primes below 10000'

try nvptx-run image
if [[ $err == *'no CUDA driver'* ]]; then
  is 'without a driver, auto takes the CPU and says so' "$status $out $err" \
    "0 $on_cpu nvptx-run: running on the CPU (no CUDA driver: libcuda.so.1 was not found)"
  fails "GCC's launcher does not" 127 'no CUDA driver' nvptx-none-run image
  has 'but says how' "$err" --device=cpu
else
  skip 'this machine has a CUDA driver'
fi

mkdir damaged empty
echo 'not a library' >damaged/libcuda.so.1
cc -shared -o empty/libcuda.so.1 -x c - <<<'int nothing;'
LD_LIBRARY_PATH=damaged fails 'a damaged driver is no reason to switch' 127 'cannot load the CUDA driver' nvptx-run image
LD_LIBRARY_PATH=empty fails 'nor is one that lacks a function' 127 cuInit nvptx-run image

export LD_LIBRARY_PATH=$PWD/driver
is 'auto takes a GPU in silence' "$(nvptx-run image 2>&1; echo $?)" "$on_gpu"
for code in 100 34; do
  STANDIN_FAIL="cuInit $code" try nvptx-run image
  is "cuInit $code means no GPU" "$out $(wc -l <<<"$err") ${err%% (*}" "$on_cpu 1 nvptx-run: running on the CPU"
  STANDIN_FAIL="cuInit $code" fails 'which --device=cuda refuses' 127 ", $code)" nvptx-run --device=cuda image
done
STANDIN_FAIL='cuInit 803' fails 'any other failure is an error' 127 'cuInit failed' nvptx-run image
STANDIN_FAIL='cuCtxCreate_v2 100' fails 'and so is any later one' 127 'cuCtxCreate failed' nvptx-run image

is '--device=cpu is silent' "$(nvptx-none-run --device=cpu image 2>&1)" "$on_cpu"
is 'and leaves the driver alone' "$(calls nvptx-run --device=cpu image)" ''
is 'NVPTX_RUN_DEVICE' "$(NVPTX_RUN_DEVICE=cpu nvptx-none-run image)" "$on_cpu"
is 'the flag wins over it' "$(NVPTX_RUN_DEVICE=cpu nvptx-run --device cuda image; echo $?)" "$on_gpu"
is 'empty is unset' "$(NVPTX_RUN_DEVICE='' nvptx-run image; echo $?)" "$on_gpu"
NVPTX_RUN_DEVICE=gpu fails 'a wrong one is named' 1 "'gpu' for NVPTX_RUN_DEVICE" nvptx-run image

try nvptx-run --device=cpu --trace image
has '--trace reaches the CPU device' "$err" main printf
fails 'a GPU cannot' 1 'add --device=cpu' nvptx-run --trace image

for bad in -S0 -S-1 -S1k -S0x -H0 -H18446744073709551616 -L0 -L33 -L4294967297 -O5 --device=x --timeout={-1,nan,}; do
  fails "$bad" 1 'invalid value' nvptx-run "$bad" image
done
has 'with the usage line' "$err" 'Usage: nvptx-run '

is 'the filter reads standard input' "$(nvptx-run <image; echo $?)" $'[-]\n1'
fails "GCC's launcher needs a program" 127 'no program file specified' nvptx-none-run <image
fails 'a missing file' 127 'cannot read nothing' nvptx-run nothing
fails 'a folder' 127 'cannot read driver' nvptx-run driver
fails 'a failed stage before it' 127 'the input is empty' nvptx-run < <(true)
fails 'an image of empty objects' 127 'could not find kernel __main' nvptx-run < <(printf '\0\0')
fails 'a module without the kernel' 127 'could not find kernel __main' nvptx-run "$T/demo/hello.s"
has 'says where that comes from' "$err" crt0.o
fails 'one with other kernels' 127 'could not find kernel __main' nvptx-run "$T/demo/square.ptx"
has 'lists them' "$err" $'its kernels are:\n    square\n' nvptx-launch
main_with() { printf '.version 6.3\n.target sm_52\n.address_size 64\n.visible .entry __main(%s) { ret; }' "$1"; }
for device in cpu cuda; do
  for parameters in 'u64 a,u32 b,u64 c,u64 d' 'b8 a[8]' 'u32 a' 'u64 a,u64 b' 'u64 a,f32 b,u64 c' 'u64 a,u32 b,u32 c'; do
    fails "$device: a kernel with ($parameters)" 127 '<stdin>:4: the parameters of __main are not' \
      nvptx-run --device=$device < <(main_with ".param .${parameters//,/, .param .}")
  done
  STANDIN_STATUS=none try nvptx-run --device=$device < <(main_with '.param .u64 status')
  is "$device: a kernel that never writes its status" "$status$err" 255
done
fails 'a host program' 127 'holds no PTX' nvptx-run "$BASH"
fails 'an image cut short' 127 '<stdin>' nvptx-run < <(head -c -20 image)
ar rcS start.a "$T/demo/start.s"
fails 'an archive' 127 'start.a: an archive is not a program' nvptx-run start.a
finish
