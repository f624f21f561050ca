#!/bin/bash
# nvptx-run --check on small PTX programs: what is reported and how, the log, and the flags.
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
need_commands jq
export NVPTX_RUN_DEVICE=cpu

declarations='.global .align 8 .b8 data[13]; .shared .u32 common;
.extern .func (.param .b64 p) malloc (.param .b64 n); .extern .func free (.param .b64 p);'
block='call (%a), malloc, (10);'

# finds NAME BODY PHRASE...: the program passes without checks, and with them it still runs to its end.
finds() {
  with_test "$2 mov.b64 %v, 0x50; call show, (%v);" "$declarations" >image
  try nvptx-run --check=all image
  has "$1" "$(nvptx-run image >/dev/null; echo $?) $status $out $err" '0 127 50 nvptx-run: ' "${@:3}" 'found 1 mistake'
}

# passes NAME BODY
passes() {
  with_test "$2" "$declarations" >image
  try nvptx-run --check=all image
  is "$1" "$status $err" '0 '
}

finds 'one byte past a variable' 'st.global.u8 [data+13], 0;' \
  'out-of-bounds: 1-byte store to offset 13 of the variable data of 13 bytes, past its end'
finds 'a word that is partly inside' 'ld.global.u32 %r, [data+12];' '4-byte load from offset 12 of the variable data'
passes 'the last byte' 'st.global.u8 [data+12], 0;'
passes 'an atomic on the last byte, by way of its word' \
  'ld.global.u32 %r, [data+12]; atom.global.cas.b32 %r, [data+12], %r, 1;'
finds 'before a block' "$block $block st.u8 [%a+-1], 0;" 'offset -1 of a heap block of 10 bytes, before its start' \
  'the memory was allocated in kernel __main'
finds 'a freed block, though another has been made since' "$block call free, (%a); call (%b), malloc, (10); st.u8 [%a], 0;" \
  'use-after-free: 1-byte store to offset 0 of a heap block of 10 bytes' 'the memory was freed in' '#0 free'
finds 'past a shared variable' 'st.shared.u32 [common+4], 0;' 'offset 4 of the shared variable common'
finds 'past a local variable' '.local .b32 x, y; st.local.u32 [x+4], 0;' 'offset 4 of the local memory of test of 4 bytes'

finds 'a branch on an unset value' "$block ld.u32 %r, [%a]; setp.eq.u32 %p, %r, 7; @%p bra L; L:" \
  'unset-value: a branch depends on offset 0 of a heap block of 10 bytes, which nothing has written' 'the value was loaded in'
finds 'one that came by way of the stack' \
  ".local .b32 x; $block ld.u32 %r, [%a]; st.local.u32 [x], %r; ld.local.u32 %s, [x]; mul.lo.u32 %s, %s, 3; st.u32 [%a+4], %s;" \
  'the value stored here is computed from offset 0 of a heap block'
finds 'one unset bit' "$block ld.u8 %r, [%a]; or.b32 %r, %r, 0xfe; st.u8 [%a], %r; ld.u8 %s, [%a]; setp.lt.u32 %p, %s, 255; @%p bra L; L:" \
  'a branch depends on'
passes 'a copy of unset bytes' "$block ld.u64 %b, [%a]; shr.u64 %b, %b, 8; st.u8 [%a+9], %b;"
passes 'a bit-field among unset bits' \
  "$block ld.u32 %r, [%a]; bfi.b32 %r, 5, %r, 4, 3; st.u32 [%a], %r; ld.u32 %r, [%a]; bfe.u32 %r, %r, 4, 3; setp.eq.u32 %p, %r, 5; @!%p trap;"
passes 'one that is put there with exclusive or' \
  "$block ld.u32 %r, [%a]; xor.b32 %s, %r, 5; and.b32 %s, %s, 7; xor.b32 %r, %s, %r; st.u32 [%a], %r;
  ld.u8 %r, [%a]; and.b32 %r, %r, 7; setp.eq.u32 %p, %r, 5; @!%p trap;"
passes 'a result that is not selected' \
  "$block ld.u32 %r, [%a]; mul.lo.u32 %r, %r, 3; mov.pred %p, 0; selp.b32 %r, %r, 1, %p; st.u32 [%a], %r;"

with_test 'mov.u32 %r, 0; L: st.global.u8 [data+100000], 0; add.u32 %r, %r, 1; setp.lt.u32 %p, %r, 1000; @%p bra L;' \
  "$declarations" >image
try nvptx-run --check-log=log image
is 'a place is reported once' "$(grep -c '^nvptx-run: out-of-bounds' <<<"$err")" 1
has 'with a count, even where the access would fault' "$status $err" '127 ' ', 1000 times'
is 'the log has one object for it' "$(jq -c '[.check, .kind, .count, .kernel, .block, .thread, .memory.size, .stack[0].function]' log)" \
  '["memory","out-of-bounds",1000,"__main",[0,0,0],[0,0,0],13,"test"]'
fails 'a check that was not chosen finds nothing' 127 'illegal address' nvptx-run --check=races,sync image

printf '\xef\xbb\xbfint i;\r\n  data[13] = 0;\r\n' >source.c
with_test '.loc 1 2 0
st.global.u8 [data+13], 0;' "$declarations .file 1 \"source.c\"" >image
try nvptx-run --check --check-log=- image
has 'the source line is quoted' "$err" 'test at source.c:2' $'| data[13] = 0;\n' 'out-of-bounds at source.c:2, once'
is 'in the log too' "$(jq -c '[.file, .line, .source]' <<<"$out")" '["source.c",2,"data[13] = 0;"]'

# The red zones must change neither when the heap is full nor when the stack is.
with_test 'mov.b64 %v, -1; L: add.u64 %v, %v, 1; call (%a), malloc, (8); setp.ne.u64 %p, %a, 0; @%p bra L; call show, (%v);' \
  "$declarations" >image
is 'the heap holds as much as without checks' "$(nvptx-run -H 4096 --check image)" "$(nvptx-run -H 4096 image)"
with_test 'call down, (100);' '.func down (.reg .b32 %n) { .local .b64 x; .reg .pred %p; .reg .b32 %m;
  st.local.u64 [x], 0; sub.u32 %m, %n, 1; setp.ne.u32 %p, %m, 0; @%p call down, (%m); }' >image
ok 'a stack that is just large enough' nvptx-run -S 2600 --check image
fails 'one that is too small' 127 'the stack has 2300 in all' nvptx-run -S 2300 --check-log=log image
is 'is logged' "$(jq -r .kind log)" stack-overflow

fails 'an unknown check' 1 "invalid value 'memory,style' for '--check': expected memory, unset" nvptx-run --check=memory,style image
fails 'a log in place of the program' 127 'the output image is also the input' nvptx-run --check-log=image image
fails 'checks on a GPU' 1 'checks need the CPU device' nvptx-run --device=cuda --check image
is 'a clean run prints nothing, though the device was not named' "$(NVPTX_RUN_DEVICE=auto nvptx-run --check=all image 2>&1)" ''
. "$T/cuda/lib.sh"
LD_LIBRARY_PATH=$PWD/driver fails 'a GPU that would be chosen' 1 'checks need the CPU device' nvptx-run --device=auto --check image
finish
