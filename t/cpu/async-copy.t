#!/bin/bash
# The bytes of `cp.async` arrive only when their thread waits for them, as a GPU may have it.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

# tile BODY [OPTION...]: what the thread 0 of two warps finds in three words of shared memory after BODY.
# There, `copy N` stands for a copy of the Nth number of the input, and %late is true in the second warp.
tile() {
  cat >kernel.ptx <<END
.version 7.8
.target sm_80
.address_size 64
.shared .align 4 .u32 tile[3];
.visible .entry k (.param .u64 buffer) {
.reg .u64 %a; .reg .u32 %t, %r; .reg .pred %first, %late, %p;
ld.param.u64 %a, [buffer]; mov.u32 %t, %tid.x; setp.eq.u32 %first, %t, 0; setp.ge.u32 %late, %t, 32;
$(sed -E 's/copy ([0-2])/cp.async.ca.shared.global [tile+4*\1], [%a+4*\1], 4/g; s/(commit|wait)_/cp.async.&/g' <<<"$1")
@!%first ret;
ld.shared.u32 %r, [tile]; st.u32 [%a], %r;
ld.shared.u32 %r, [tile+4]; st.u32 [%a+4], %r;
ld.shared.u32 %r, [tile+8]; st.u32 [%a+8], %r;
}
END
  echo 10 20 30 | nvptx-launch --device=cpu --block=33 "${@:2}" kernel.ptx k inout:s32:- | paste -sd ' '
}

all='@%first copy 0; @%first copy 1; @%first copy 2;'
groups='@%first copy 0; commit_group; @%first copy 1; commit_group; @%first copy 2; commit_group;'
others='@%late copy 0; @%late copy 1; @%late copy 2;'
for native in never always; do
  export NVPTX_CPU_NATIVE=$native
  is "without a wait ($native)" "$(tile "$all commit_group; bar.sync 0;")" '-1 -1 -1'
  is 'wait_all needs no commit' "$(tile "$all wait_all;")" '10 20 30'
  is 'wait_group does' "$(tile "$all wait_group 0;")" '-1 -1 -1'
  is 'wait_group 0' "$(tile "$groups wait_group 0;")" '10 20 30'
  is 'wait_group 1 leaves the newest group' "$(tile "$groups wait_group 1;")" '10 20 -1'
  is 'an empty group counts' "$(tile "$groups commit_group; wait_group 2;")" '10 20 -1'
  is 'more groups than there are' "$(tile "$groups wait_group 9;")" '-1 -1 -1'
  is 'a wait by other threads does not help' "$(tile "$all @!%first wait_all; bar.sync 0;")" '-1 -1 -1'
  is "another warp's copies, after its wait" "$(tile "$others wait_all; bar.sync 0;")" '10 20 30'
  is 'and after its exit' "$(tile "$others @%late exit; bar.sync 0;")" '10 20 30'
  early='@!%first ret; ld.shared.u32 %r, [tile+8]; add.u32 %r, %r, 5; st.u32 [%a], %r;'
  try tile "$groups wait_group 1; $early" --check=unset
  has 'a use before the wait is reported' "$err" 'offset 8 of the shared variable tile'
  is 'and one after it is not' "$(tile "$groups wait_group 0; $early" --check=all)" '10 20 30'
  is 'very many copies without a wait' \
    "$(tile "mov.u32 %r, 0; L: $all add.u32 %r, %r, 1; setp.lt.u32 %p, %r, 5000; @%p bra L; wait_all;")" '10 20 30'
done
has 'a count in a register' "$(tile 'wait_group %t;' 2>&1)" 'needs an integer constant'
finish
