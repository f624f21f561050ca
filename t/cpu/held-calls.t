#!/bin/bash
# Warps that wait at a barrier inside calls, which generated code holds without making frames of them.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
export NVPTX_RUN_DEVICE=cpu

# program INNER: the kernel k adds to a word what `outer` returns, which is what `inner` leaves in %v.
# There, %n is the number of the block, %t that of the thread, and %a the word's address.
program() {
  local registers='.reg .u32 %t, %r; .reg .pred %p; mov.u32 %t, %tid.x;'
  module ".func (.reg .u32 %v) inner (.reg .u32 %n, .reg .u64 %a) { $registers mov.u32 %v, 0;
$1
}
.func (.reg .u32 %v) outer (.reg .u32 %n, .reg .u64 %a) { call (%v), inner, (%n, %a); }
.visible .entry k (.param .u64 buffer) { $registers .reg .u64 %a; ld.param.u64 %a, [buffer]; mov.u32 %r, %ctaid.x;
call (%r), outer, (%r, %a); red.add.u32 [%a], %r; }" >image
}

# Only the last of 200 blocks goes wrong, long after the calls were compiled.
launch() {
  NVPTX_CPU_NATIVE=$native nvptx-launch --timeout="${limit:-60}" --threads=1 --grid=200 --block=64 image k out:u32:1
}
last='setp.eq.u32 %p, %n, 199;'

for native in never hot always; do
  program "$last selp.u32 %r, 96, 64, %p; bar.sync 0, %r;"
  try launch
  has "a deadlock names every call ($native)" "$status $err" '1 nvptx-launch: ' deadlock 'block (199, 0, 0)' \
    '#0 inner (image:5)' '#1 outer (image:7)' '#2 k (image:9)'

  program "$last bar.sync 0; selp.u32 %r, 2, 0, %p; mad.wide.u32 %a, %r, 1, %a; ld.u32 %r, [%a];"
  try launch
  has "and so does a fault after the barrier ($native)" "$status $err" '1 nvptx-launch: ' misaligned '#0 inner' '#1 outer' '#2 k'

  program "$last again: bar.sync 0; @%p bra again;"
  limit=1 try launch
  has "and the time limit ($native)" "$status $err" '1 nvptx-launch: ' '#0 inner' '#1 outer' '#2 k'

  # Each call keeps the square of its thread's number in a row while the deeper ones wait.
  for depth in 3 100; do
    program "mul.lo.u32 %t, %t, %t; mul.lo.u32 %t, %t, %n; bar.sync 0;
      add.u32 %r, %n, 1000; setp.lt.u32 %p, %r, ${depth}000; @%p call (%v), inner, (%r, %a); bar.sync 0; red.add.u32 [%a], %t;"
    is "rows outlast $depth calls that wait ($native)" "$(launch)" \
      $((85344 * (depth * 19900 + 200 * 500 * depth * (depth - 1)) % (1 << 32)))
  done

  program "setp.lt.u32 %p, %t, 5; bar.red.popc.u32 %v, 0, %p; setp.ge.u32 %p, %t, 32; @%p exit; bar.sync 0;"
  is "a warp exits in a call while another waits ($native)" "$(launch)" $((200 * 32 * 5))
done
finish
