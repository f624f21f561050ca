#!/bin/bash
# A fault exits 127 after the output so far, and says what happened and where.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
export NVPTX_RUN_DEVICE=cpu

declarations='.global .align 8 .b8 data[16]; .const .u32 fixed = 1; .shared .u32 common; .func endless { call endless; }
.extern .func (.param .b64 p) malloc (.param .b64 n); .extern .func free (.param .b64 p);'

# faults NAME BODY PHRASE...: in every way of executing it.
faults() {
  local way reports=()
  with_test "mov.b64 %v, 0x50; call show, (%v); $2" "$declarations" >image
  for way in never always; do
    try env NVPTX_CPU_NATIVE=$way nvptx-run image
    reports+=("$status $out $err")
  done
  has "$1" "${reports[0]}" "127 50 nvptx-run: " "${@:3}" " test (image[2]:8)" " __main"
  is "$1, in machine code" "${reports[1]}" "127 ${reports[0]#127 }"
}

faults "a trap" 'trap;' "trap"
faults "a null pointer" 'mov.b64 %a, 8; ld.u32 %r, [%a];' "4-byte load from address 0x8" "null pointer"
faults "a wild pointer" 'mov.b64 %a, -8; st.u64 [%a], 0;' "store to address 0xfffffffffffffff8" "outside all"
faults "a good address with a high bit set" 'cvta.global.u64 %a, data; ld.u8 %r, [%a+0x80000000000];' "outside all"
faults "far past a variable" 'ld.global.u8 %r, [data+100000];' "past the end of global memory"
faults "far past a block" 'call (%a), malloc, (16); st.u8 [%a+4096], 0;' "past the end of the heap"
faults "past the stack" '.local .b32 x; st.local.u32 [x+0x10000], 0;' "past the end of local memory"
faults "a misaligned load" 'ld.global.u32 %r, [data+2];' "misaligned address: 4-byte load"
faults "a misaligned vector" 'st.global.v2.u32 [data+4], {1, 2};' "misaligned address: 8-byte store"
faults "a misaligned atomic" 'atom.add.u64 %a, [data+4], 1;' "misaligned address: 8-byte atomic"
faults "a store to a constant" 'cvta.const.u64 %a, fixed; st.u32 [%a], 0;' "read-only memory"
faults "an atomic on the stack" '.local .b32 x; cvta.local.u64 %a, x; atom.add.u32 %r, [%a], 1;' "wrong state space"
faults "ld.global of shared memory" 'cvta.shared.u64 %a, common; ld.global.u32 %r, [%a];' "wrong state space"
faults "reading a function" 'mov.u64 %a, show; ld.u8 %r, [%a];' "which is a function's"
faults "calling null" 'mov.u64 %a, 0; P: .callprototype _; call %a, P;' "bad indirect call to address 0x0"
faults "calling data" 'mov.u64 %a, data; P: .callprototype _; call %a, P;' "not a function's"
faults "calling into a function" 'mov.u64 %a, show+8; P: .callprototype _; call %a, P;' "not a function's"
faults "calling without an argument" 'mov.u64 %a, show; P: .callprototype _; call %a, P;' "but show is (b64) -> ()"
faults "a double free" 'call (%a), malloc, (8); call free, (%a); call free, (%a);' "double free of address 0x" "#0 free"
faults "freeing a variable" 'cvta.global.u64 %a, data; call free, (%a);' "invalid free"
faults "endless recursion" 'call endless;' "stack overflow" "--stack-size" "more calls ..."
faults "too large an alloca" 'alloca.u64 %a, -1;' "stack overflow"
faults "a forged stackrestore" 'mov.b64 %a, 0x7fffffff; stackrestore.u64 %a;' "did not save"
faults "an index past its list" 'mov.u32 %r, 1; T: .branchtargets L; brx.idx %r, T; L:' "'brx.idx' is past"
faults "a barrier for two warps" 'bar.sync 0, 64;' "deadlock"
faults "a barrier that does not exist" 'mov.u32 %r, 16; bar.sync %r;' "barrier 16"
faults "a mask without its lane" 'bar.warp.sync 2;' "not in its own member mask"

with_test '.loc 2 30 1
call _Z5innerv;' '.file 1 "a\303\251.c"
.file 2 "b.c"
.func _Z5innerv { .loc 1 12 3
trap; }' >image
try nvptx-run image
has "the call stack has names and source lines" "$err" "#0 _Z5innerv (inner()) at aé.c:12" "#1 test at b.c:30"

with_test 'mov.u32 %r, %laneid; setp.eq.u32 %p, %r, 5; @%p trap;' >image
fails "a fault names its lane" 127 "thread (5, 0, 0)" nvptx-run -L 32 image
with_test 'mov.u32 %r, %laneid; and.b32 %r, %r, 1; bar.sync %r;' >image
fails "lanes at different barriers" 127 "deadlock" nvptx-run -L 2 image

with_test 'cvta.global.u64 %a, claim; cvta.global.u64 %b, file; call __assertfail, (%a, %b, 7, %a, 1);' \
  "$(c_string claim 'x > 0') $(c_string file a.cu)
  .extern .func __assertfail (.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);" >image
fails "a failed assertion" 127 "a.cu:7: x > 0: Assertion \`x > 0\` failed" nvptx-run image
finish
