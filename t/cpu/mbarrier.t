#!/bin/bash
# mbarrier objects: phases, tokens, copies that arrive at one, misuse, and the order that they give.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
export NVPTX_RUN_DEVICE=cpu

# run THREADS BODY [OPTION...]: prints each thread's %r, in runs. `wait NAME OPERAND` spins on a phase, and
# `init N` makes the object for all. %t is the thread, and %mine the address of its word of `data`.
run() {
  local macros='s/init ([0-9]+);/@%first mbarrier.init.shared.b64 [object], \1; bar.sync 0;/g
    s/wait(\.parity)? (\w+) ([%a-z0-9]+);/\2: mbarrier.test_wait\1.shared.b64 %p, [object], \3; @!%p bra \2;/g
    s/\b(arrive(_drop)?(\.noComplete)?) ([%a-z_]+)/mbarrier.\1.shared.b64 \4, [object]/g'
  cat >k.ptx <<END
.version 7.8
.target sm_80
.address_size 64
.visible .entry k (.param .u64 in, .param .u64 out) { .shared .align 8 .b64 object; .shared .u32 data[64];
.reg .b64 %in, %out, %token, %a; .reg .b32 %t, %r, %mine, %other, %n; .reg .pred %p, %first, %late;
ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mov.u32 %r, 0;
mad.wide.u32 %in, %t, 4, %in; mad.wide.u32 %out, %t, 4, %out; setp.eq.u32 %first, %t, 0; setp.ge.u32 %late, %t, 32;
mov.u32 %n, data; mad.lo.u32 %mine, %t, 4, %n; xor.b32 %other, %t, 32; mad.lo.u32 %other, %other, 4, %n;
$(sed -E "$macros" <<<"$2")
st.u32 [%out], %r; }
END
  { yes 7 | head -n 32; yes 9 | head -n 32; } >in
  nvptx-launch --block="$1" --timeout=20 "${@:3}" k.ptx k in:u32:in "out:u32:$1" | uniq -c | xargs -r
}
put='ld.u32 %n, [%in]; st.shared.u32 [%mine], %n;'
get='ld.shared.u32 %r, [%other];'
copy='cp.async.ca.shared.global [%mine], [%in], 4;'

for native in never always; do
  export NVPTX_CPU_NATIVE=$native
  is "two warps trade words ($native)" "$(run 64 "init 64; $put arrive %token; wait L %token; $get" --check=all)" '32 9 32 7'
  is 'by parity' "$(run 64 "init 64; $put arrive _; wait.parity L 0; $get" --check=all)" '32 9 32 7'
  try run 64 "init 64; arrive %token; $put wait L %token; $get" --check=races
  has 'a store after the arrival races' "$err" race data
  try run 64 "init 64; $put arrive %token; $get wait L %token;" --check=races
  has 'and so does a load before the wait' "$err" race data
  is 'many phases' "$(run 64 "init 64; mov.u32 %n, 0; M: st.shared.u32 [%mine], %n; arrive %token; wait L %token;
    { .reg .u32 %v; ld.shared.u32 %v, [%other]; add.u32 %r, %r, %v; } arrive %token; wait K %token;
    add.u32 %n, %n, 1; setp.lt.u32 %p, %n, 100; @%p bra M;" --check=all)" '64 4950'
  is 'lanes wait for one of their own warp' "$(run 32 'init 1; @%first bra S; wait.parity L 0; ld.shared.u32 %r, [data]; bra E;
    S: st.shared.u32 [data], 5; arrive _; E:' --check=all)" '1 0 31 5'
  is 'a phase that is not over' "$(run 1 'init 2; arrive %token; mbarrier.test_wait.shared.b64 %p, [object], %token; selp.u32 %r, 1, 2, %p;')" '1 2'
  is 'the phase before the first is' "$(run 1 'init 2; wait.parity L 1; mov.u32 %r, 3;')" '1 3'
  is 'a generic address' "$(run 1 'cvta.shared.u64 %a, object; mbarrier.init.b64 [%a], 1; mbarrier.arrive.b64 %token, [%a]; wait L %token;')" '1 0'
  is 'a token counts what was pending' "$(run 1 'init 9; arrive.noComplete _, 3; arrive.noComplete %token, 1; mbarrier.pending_count.b64 %r, %token;')" '1 6'
  is 'those that drop are not waited for again' "$(run 64 'init 64; @%late arrive_drop _; @%late bra E; arrive %token; wait L %token;
    arrive %token; wait K %token; mov.u32 %r, 1; E:')" '32 1 32 0'
  is 'copies arrive' "$(run 64 "init 64; $copy cp.async.mbarrier.arrive.noinc.shared.b64 [object]; wait.parity L 0; $get" --check=all)" '32 9 32 7'
  is 'without being counted' "$(run 64 "init 64; $copy cp.async.mbarrier.arrive.shared.b64 [object]; arrive %token; wait L %token; $get" --check=all)" '32 9 32 7'
  is 'an arrival does not wait for other copies' "$(run 64 "init 64; $copy arrive %token; wait L %token; $get bar.sync 0;")" '64 4294967295'

  fails 'no init' 1 'no mbarrier.init has made' run 1 'arrive _;'
  fails 'after inval' 1 'or it was invalidated' run 1 'init 1; mbarrier.inval.shared.b64 [object]; wait.parity L 1;'
  fails 'too large a count' 1 'at most 1048575' run 1 'init 1048576;'
  fails 'too many arrivals' 1 'more arrive' run 1 'init 2; arrive.noComplete _, 3;'
  fails 'a phase that must not complete' 1 'with .noComplete completes' run 1 'init 2; arrive.noComplete _, 2;'
  fails 'an object in global memory' 1 "wrong state space" run 1 'mbarrier.init.b64 [%out], 1;'
  fails 'a phase that never ends' 1 'timed out' run 32 'init 33; arrive %token; wait L %token;' --timeout=0.2
done
finish
