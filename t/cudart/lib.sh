# shellcheck shell=bash
# Sourced after t/lib.sh, by the tests that build CUDA programs.

need_peers nvcc
need_commands g++
unset CUDA_VISIBLE_DEVICES NVPTX_LIBCUDA NVCC_APPEND_FLAGS NVCC_PREPEND_FLAGS
TOOLKIT=$PEERS/nvcc
PATH=$PATH:$TOOLKIT/bin
ulimit -c 0

# run_cases PROGRAM: runs each case of a program that checks itself in its own process.
run_cases() {
  local name names
  names=$(nvptx-emulate "./$1")
  ok "$1 lists its cases" test -n "$names"
  for name in $names; do
    ok "$1: ${name//_/ }" timeout 120 nvptx-emulate --devices=2 "./$1" "$name"
  done
}
