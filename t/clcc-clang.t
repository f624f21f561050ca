#!/bin/bash
# nvptx-clcc with the real Clang and libclc.
. "$(dirname "$0")/lib.sh"
. "$T/opencl/real-compiler.sh"

try nvptx-clcc --backend=clang <<<'__kernel void k() {}'
[[ $err != *'is not available'* ]] || skip_all 'needs Clang and libclc'

check_compiler clang --backend=clang

echo 'int elsewhere(int); __kernel void k(__global int *a) { *a = elsewhere(1); }' >k.cl
fails 'a function that nothing defines' 1 'k.cl: error: neither the program nor libclc defines elsewhere' \
  nvptx-clcc --backend=clang k.cl
fails "Clang's crash is named as one" 1 ' crashed (' nvptx-clcc --backend=clang <<<'#pragma clang __debug crash'
lacks 'without its stack dump' "$err" 'Stack dump'
fails 'a libclc that was asked for and is missing' 1 'found no libclc at nowhere' nvptx-clcc --libclc-path=nowhere k.cl
fails 'a Clang likewise' 1 './nowhere is not a program' nvptx-clcc --backend=clang --compiler-path=./nowhere k.cl
finish
