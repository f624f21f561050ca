#!/bin/bash
# scripts/check-gpu notices a device that disagrees. Its GPU here is the stand-in driver, which runs no PTX.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
need_commands cc
cc -shared -fPIC "$T/cuda/libcuda.c" -o libcuda.so.1
export LD_LIBRARY_PATH=$PWD BIN

STANDIN_FAIL='cuInit 100' fails "without a GPU it does not pass" 2 "no GPU to compare with" "$ROOT/scripts/check-gpu"

STANDIN_SM=75 try "$ROOT/scripts/check-gpu" own
is "differences fail it" "$status" 1
has "it shows them" "$out" "DIFFERENT cpu/edges/float.txt, 1 lanes" "< add.f32 3f800000 33800000 -> 3f800000"
has "those of nvptx-launch too" "$out" "DIFFERENT cpu/kernels/barriers.ptx, --block=96 reverse"
has "results that the ISA leaves open are told apart" "$out" "OPEN cpu/edges/open.txt"
has "what the GPU is too old for is skipped" "$out" "SKIP cpu/edges/sm_80.txt: needs sm_80"
finish
