#!/bin/bash
# Kernels that NVRTC compiles give right results on grids of many blocks, also from inside a host program.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need_peers cuda13
need_commands cc
# shellcheck source=../launch/algorithms.sh
. "$T/launch/algorithms.sh"
export NVPTX_RUN_DEVICE=cpu
cuda=$PEERS/cuda13

cc -I "$cuda/include" "$T/launch/nvrtc.c" -L "$cuda/lib" -lnvrtc -o nvrtc
for options in -arch=compute_75 '-arch=compute_90 -G' '-arch=compute_120 -use_fast_math -lineinfo'; do
  # shellcheck disable=SC2086
  LD_LIBRARY_PATH=$cuda/lib ./nvrtc $options <"$T/launch/algorithms.cu" >algorithms.ptx
  check_algorithms "nvrtc $options" algorithms.ptx
done

# Two source files have instantiated the same templates, and a third has a kernel of its own.
cp algorithms.ptx again.ptx
sed 's/^\.target .*/.target sm_120/; s/^\.version .*/.version 8.8/' "$T/demo/square.ptx" >square.ptx
for name in algorithms again square; do
  "$cuda/bin/fatbinary" --create=$name.fatbin --image3=kind=ptx,sm=120,file=$name.ptx
  printf '.section .nv_fatbin, "a"\n.balign 8\n.incbin "%s"\n' $name.fatbin | cc -c -Wa,--noexecstack -x assembler - -o $name.o
done
cc -shared algorithms.o again.o square.o -o library.so
check_algorithms 'a library of three fatbins' library.so
is 'and a kernel of its last' "$(nvptx-launch library.so square inout:f32:- 1 <<<3)" 9
is 'each is listed once' "$(nvptx-launch --list library.so | wc -l)" 7
finish
