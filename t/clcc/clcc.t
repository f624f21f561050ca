#!/bin/bash
# nvptx-clcc's command lines and failures, with a stand-in for NVIDIA's compiler library.
. "$(dirname "$0")/../lib.sh"
need_commands cc

mkdir new old junk
cc -shared -fPIC -o new/libnvidia-nvvm.so.4 "$T/opencl/libnvidia-nvvm.c" || exit
cp new/libnvidia-nvvm.so.4 old/libnvidia-compiler.so.470.256.02
export LD_LIBRARY_PATH=$PWD/new
echo 'first' >a.cl
echo 'second' >b.cl
options() { sed -n 's|^// options: ||p' "$@"; }
defaults='-cl-nv-cstd=CL1.2 -cl-nv-arch sm_52 -nv-m64'

is 'supplies what the library insists on' "$(nvptx-clcc <a.cl | options)" "$defaults"
is "and the user's values in their place" \
  "$(nvptx-clcc -cl-nv-cstd=CL2.0 -cl-nv-arch=sm_90a -m32 -g -I 'x y' -cl-mad-enable -Xcompiler -z a.cl | options)" \
  '-cl-nv-cstd=CL2.0 -cl-nv-arch sm_90a -nv-line-info -I "x y" -cl-mad-enable -z'
is 'a driver without sm_52 picks the target' "$(STANDIN_DO=drop-sm_52 nvptx-clcc a.cl | options)" \
  '-cl-nv-cstd=CL1.2 -nv-m64'
STANDIN_DO=drop-sm_52 fails 'unless it was asked for' 1 compute_52 nvptx-clcc -cl-nv-arch sm_52 a.cl
has 'the register limit is written into the kernel' "$(nvptx-clcc -cl-nv-maxrregcount=20 a.cl)" $'k()\n.maxnreg 20\n{'

nvptx-clcc --flags '-cl-nv-arch sm_75 -cl-nv-newer=1' -i a.cl -o 1.ptx
is "clcc's long form" "$(options 1.ptx)" '-cl-nv-cstd=CL1.2 -cl-nv-arch sm_75 -nv-m64 -cl-nv-newer=1'
nvptx-clcc '-cl-nv-arch sm_75 -cl-nv-newer=1' a.cl 2.ptx
ok "clcc's short form" cmp 1.ptx 2.ptx
nvptx-clcc '' a.cl out
is 'with empty options' "$(options out)" "$defaults"
nvptx-clcc b.cl out
has 'with none, over its old output' "$(cat out)" '#include "b.cl"'
nvptx-clcc '-DX=1 -D Y' a.cl out
has 'with two macros' "$(cat out)" $'#define X 1\n#define Y 1\n'
nvptx-clcc '-DX=1 + 2' a.cl out
has 'or one that holds spaces' "$(cat out)" $'#define X 1 + 2\n'
has 'two sources are two inputs' "$(nvptx-clcc a.cl b.cl)" $'#include "a.cl"\n#include "b.cl"'
cp b.cl b.txt
fails 'a file that may be a source is not written over' 1 'name the output with -o' nvptx-clcc a.cl b.txt
fails 'nor is an input' 1 'is also the input' nvptx-clcc a.cl -o ./a.cl
is 'so both are whole' "$(cat a.cl b.txt)" $'first\nsecond'
cp b.cl 'q".cl'
has 'a name that cannot be included' "$(nvptx-clcc 'q".cl')" second

is '-c and -O2 change nothing' "$(nvptx-clcc -c -O2 a.cl | options)" "$defaults"
is '-O0 does' "$(nvptx-clcc -O0 a.cl | options)" "$defaults -cl-opt-disable"
is 'no temporary folder is needed' "$(TMPDIR=$PWD/missing nvptx-clcc a.cl | options)" "$defaults"
is 'nor room for any file' "$( (ulimit -f 0 && nvptx-clcc a.cl) | options)" "$defaults"
TMPDIR=$PWD/missing NVPTX_PTXAS=$T/verify/ptxas fails 'the report does need one, and names it' 1 \
  "cannot use a temporary file in $PWD/missing" nvptx-clcc -cl-nv-verbose <<<'.address_size 64'

fails 'a missing input' 1 'cannot read c.cl' nvptx-clcc c.cl
fails 'a failed stage before it' 1 'the input is empty' nvptx-clcc < <(true)
fails 'binary junk' 1 '<stdin>:2: this is not OpenCL C' nvptx-clcc < <(printf 'a\nb\0c')
fails 'an unknown option' 1 "unrecognized option '-x'" nvptx-clcc --flags -x a.cl
fails 'an open quote' 1 'a quote is not closed' nvptx-clcc --flags '-D"' a.cl
fails 'a file among the options' 1 "'b.cl' is not a build option" nvptx-clcc --flags b.cl a.cl
for bad in -cl-std=CL9 -cl-nv-arch=75 -cl-nv-maxrregcount=256 -O9 -D=1 $'-DX=1\n2' --backend=gcc; do
  fails "a bad ${bad%%=*}" 1 'invalid value' nvptx-clcc "$bad" a.cl
done

STANDIN_DO=crash fails 'a crash of the library' 1 "a.cl: NVIDIA's compiler library crashed (signal: 11" \
  nvptx-clcc a.cl -o crash.ptx
ok 'leaves no output' test ! -e crash.ptx
STANDIN_DO='exit' fails 'its exit is no success' 1 crashed nvptx-clcc a.cl
STANDIN_DO=chatter try nvptx-clcc a.cl
is 'what it prints stays out of the PTX' "${out:0:8} $err" '.version chatter'
STANDIN_DO=warn try nvptx-clcc <a.cl
is 'messages are plain text' "$err" '<stdin>:1:1: warning: as ordered \u{1b}[31m'
try nvptx-clcc -v a.cl
is '-v names the compiler' "$err" "nvptx-clcc: using NVIDIA's compiler library"

unset LD_LIBRARY_PATH
for path in new old old/libnvidia-compiler.so.470.256.02; do
  is "--compiler-path=$path" "$(nvptx-clcc --compiler-path=$path a.cl | options)" "$defaults"
done
fails 'a path that was asked for has to work' 1 'found neither' nvptx-clcc --compiler-path=junk a.cl
fails 'a file too' 1 "$PWD/b.cl" nvptx-clcc --compiler-path=b.cl a.cl

try nvptx-clcc --backend=nvidia <<<'__kernel void k() {}'
if [ "$status" = 0 ]; then
  skip "this machine has NVIDIA's library"
else
  is 'the older library is found under its versioned name' "$(LD_LIBRARY_PATH=old nvptx-clcc a.cl | options)" "$defaults"
  fails 'with no compiler' 1 'no OpenCL C compiler is available' env PATH="$BIN" nvptx-clcc a.cl
  has 'it says how to get each' "$err" libnvidia-nvvm4 --compiler-path 'clang-19 libclc-19' nvidia-opencl-icd
fi
finish
