#!/bin/bash
# scripts/check-gpu notices a device that disagrees. Its GPU here is the stand-in driver, which runs no PTX.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need_commands cc
cc -shared -fPIC "$T/cuda/libcuda.c" -o libcuda.so.1
export LD_LIBRARY_PATH=$PWD BIN

# A copy of the script, with a few of the cases.
mkdir -p tree/{scripts,t/cpu/{edges,kernels}}
cp "$ROOT"/scripts/{check-gpu,corpus-cases.sh} tree/scripts
cp "$T"/cpu/{programs.sh,edges.awk,expected-failures} tree/t/cpu
cp "$T"/cpu/edges/{float,open,sm_90,sm_100}.txt tree/t/cpu/edges
cp "$T/cpu/kernels/barriers.ptx" tree/t/cpu/kernels
check() {
  tree/scripts/check-gpu "$@" own
}

STANDIN_FAIL='cuInit 100' fails "without a GPU it does not pass" 2 "no GPU to compare with" check
mkdir few
ln -s "$BIN/nvptx-arch" few
BIN=$PWD/few fails 'nor without the launchers' 2 'few/nvptx-run does not work' check
try check --seconds=0
has 'nor when it has no time' "$status $err$out" '2 check-gpu: nothing was compared' 'float.txt, 1 lanes: out of time'

STANDIN_SM=90 try check
is "differences fail it" "$status" 1
has "it shows them" "$out" "DIFFERENT cpu/edges/float.txt, 1 lanes" "< add.f32 3f800000 33800000 -> 3f800000"
has "those of nvptx-launch too" "$out" "DIFFERENT cpu/kernels/barriers.ptx, --block=96 reverse"
has "results that the ISA leaves open are told apart" "$out" "OPEN cpu/edges/open.txt"
has "the GPU's own architecture counts, not GCC's nearest" "$out" 'GPU sm_90' 'DIFFERENT cpu/edges/sm_90.txt'
has "what the GPU is too old for is skipped" "$out" "SKIP cpu/edges/sm_100.txt: needs sm_100"

try nvptx-emulate --arch=sm_90 tree/scripts/check-gpu --record=answers own
has 'a device that agrees passes' "$status $out" '0 GPU sm_90: nvptx-emulate' ' 0 different, 0 different where'
summary=${out##*$'\n'}
STANDIN_FAIL='cuInit 100' try check --against=answers
is 'its answers stand in for it' "$status ${out##*$'\n'}" "0 $summary"
sed -i 's/^\(add.f32 3f800000 33800000 -> 3f80000\)0/\11/' answers/cpu/edges/float.txt*
try check --against=answers
has 'one bit in them fails it' "$status $out" '1 GPU' 'DIFFERENT cpu/edges/float.txt' ' 1 different, '
sed -i 's/^add.f32 3f800000 33800000 /add.f32 3f800000 33800001 /' tree/t/cpu/edges/float.txt
has 'an answer to another question is not used' "$(check --against=answers)" 'float.txt, 1 lanes: no answer for this input'

printf '.version 7.0\n.target sm_70\n.address_size 64\n.entry __main { trap; }\n' >tree/t/cpu/kernels/trap.ptx
try nvptx-emulate --arch=sm_90 tree/scripts/check-gpu own
has 'two failures are no agreement' "$status $out" '1 GPU' 'BROKEN cpu/kernels/trap.ptx, 1 lanes: it fails on both devices'
finish
