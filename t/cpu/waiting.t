#!/bin/bash
# Lanes, warps and blocks that wait for each other all get on, in each engine and on any number of threads.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
export NVPTX_RUN_DEVICE=cpu

# gives NAME RESULT BODY FLAG...: the body has two zeroed words at %a, the thread in %t and the block in %b.
gives() {
  local way words
  module ".func (.reg .u32 %old) swap (.reg .u64 %at) { atom.acquire.gpu.cas.b32 %old, [%at], 0, 1; }
.func (.reg .u32 %old) try_lock (.reg .u64 %at) { call (%old), swap, (%at); }
.visible .entry k (.param .u64 buffer) {
.reg .u64 %a; .reg .u32 %t, %b, %r, %n, %w; .reg .pred %p;
ld.param.u64 %a, [buffer]; mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %n, 0;
$3
}" >image
  for way in 'hot --threads=1' 'always --threads=2' 'hot --threads=64' 'hot --seed=5' 'hot --check=all'; do
    read -ra words <<<"$way"
    NVPTX_CPU_NATIVE=${words[0]} try nvptx-launch --timeout=120 "${words[1]}" "${@:4}" image k out:u32:2
    is "$1 ($way)" "$status $(xargs <<<"$out")$err" "0 $2"
  done
}

gives 'each block waits for the one before' '5000 0' \
  'setp.ne.u32 %p, %t, 0; @%p ret; L: ld.volatile.u32 %r, [%a]; setp.ne.u32 %p, %r, %b; @%p bra L;
  add.u32 %r, %r, 1; st.volatile.u32 [%a], %r;' --grid=5000 --block=64

gives 'a barrier over all resident blocks opens, again and again' '160 0' \
  'ROUND: add.u32 %n, %n, 8; bar.sync 0; setp.ne.u32 %p, %t, 0; @%p bra PAST; membar.gl; red.add.u32 [%a], 1;
  L: ld.volatile.u32 %r, [%a]; setp.lt.u32 %p, %r, %n; @%p bra L;
  PAST: bar.sync 0; setp.lt.u32 %p, %n, 160; @%p bra ROUND;' --grid=8 --block=128

gives 'a block waits in a loop that has a barrier' '1 0' \
  'setp.eq.u32 %p, %b, 1; @%p st.volatile.u32 [%a], 1;
  L: ld.volatile.u32 %r, [%a]; setp.eq.u32 %p, %r, 0; bar.red.or.pred %p, 0, %p; @%p bra L;' --grid=2 --block=64

gives 'two warps wait for their turns with votes' '2000 0' \
  'shr.u32 %w, %t, 5; ROUND: mad.lo.u32 %b, %n, 2, %w;
  L: ld.volatile.u32 %r, [%a]; setp.ne.u32 %p, %r, %b; vote.sync.any.pred %p, %p, -1; @%p bra L;
  add.u32 %r, %r, 1; st.volatile.u32 [%a], %r; add.u32 %n, %n, 1; setp.lt.u32 %p, %n, 1000; @%p bra ROUND;' --block=64

gives 'lanes hand a lock to each other, and sleep while they wait' '0 128' \
  'L: atom.acquire.gpu.cas.b32 %r, [%a], 0, 1; setp.eq.u32 %p, %r, 0; @%p bra IN; nanosleep.u32 1000000; bra L;
  IN: ld.u32 %r, [%a+4]; add.u32 %r, %r, 1; st.u32 [%a+4], %r; st.release.gpu.u32 [%a], 0;' --grid=2 --block=64

gives 'lanes poll for a lock through calls' '0 4096' \
  'L: call (%r), try_lock, (%a); setp.ne.u32 %p, %r, 0; @%p bra L;
  ld.u32 %r, [%a+4]; add.u32 %r, %r, 1; st.u32 [%a+4], %r; st.release.gpu.u32 [%a], 0;' --grid=32 --block=128

gives 'lanes poll for their tickets by adding 0' '512 512' \
  'atom.add.u32 %w, [%a], 1; L: atom.add.u32 %r, [%a+4], 0; setp.ne.u32 %p, %r, %w; @%p bra L;
  red.add.u32 [%a+4], 1;' --grid=4 --block=128

gives 'a lane waits for another, and counts meanwhile' '1 0' \
  'setp.eq.u32 %p, %t, 1; @%p bra SET; L: add.u32 %n, %n, 1; ld.volatile.u32 %r, [%a]; setp.eq.u32 %p, %r, 0; @%p bra L; ret;
  SET: st.volatile.u32 [%a], 1;' --block=2

# On a GPU, the blocks that are resident would wait for ever.
module '.visible .entry k (.param .u64 buffer) { .reg .u64 %a; .reg .u32 %r; .reg .pred %p; ld.param.u64 %a, [buffer];
red.add.u32 [%a], 1; L: ld.volatile.u32 %r, [%a]; setp.lt.u32 %p, %r, 9; @%p bra L; }' >image
fails 'a barrier over more blocks than are resident never opens' 1 'timed out' \
  nvptx-launch --timeout=0.3 --threads=2 --grid=9 image k out:u32:1
finish
