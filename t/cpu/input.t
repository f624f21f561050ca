#!/bin/bash
# Bad PTX is refused with its place and cause, and large PTX runs within stated limits.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
export NVPTX_RUN_DEVICE=cpu

# refuses BODY PHRASE [DECLARATIONS]
refuses() {
  with_test "$1" "${3-}" >image
  fails "$2" 127 "$2" nvptx-run image
}
repeat() {
  awk -v text="$1" -v count="$2" 'BEGIN { for (i = 0; i < count; i++) printf text, i, i }'
}
# Runs the image under caps that anything quadratic or recursive would break.
capped() {
  (ulimit -v 4000000 -t 60 -s 1024 && nvptx-run "$@" image)
}

refuses 'tex.2d.v4.s32.s32 {%r, %r, %r, %r}, [%a, {%s}];' "image[2]:7: 'tex.2d.v4.s32.s32' needs an operand of at least 2"
refuses 'mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%a, %b}, {%a}, {%b}, {%a, %b};' "'mma.sync.aligned.m8n8k4"
refuses 'barrier.cluster.arrive;' "'barrier.cluster.arrive' needs sm_90"
refuses 'cp.async.bulk.commit_group;' "'cp.async.bulk.commit_group' needs sm_90"
refuses 'add.bogus.u32 %r, %r, 1;' "'add.bogus.u32' is not an instruction"
refuses 'ld.bogus.u32 %r, [%a];' "'ld.bogus.u32' is not an instruction"
refuses 'add.u32 %r, %r;' "'add.u32' needs 3 operands"
refuses 'add.u64 %a, %r, 1;' "'add.u64' needs a 64-bit integer in place of '%r'"
refuses 'mov.u32 %r, %nothing;' "'%nothing' is not declared"
refuses '.reg .b32 %x<4>; mov.u32 %x4, 0;' "'%x4' is not declared"
refuses '{ L: } bra L;' "'L' is not a label in scope"
refuses 'L: L:' "'L' is declared twice"
refuses 'call show, (%r);' "'show' does not match this call"
refuses '.param .b32 x; ld.param.b32 %r, [x+8];' "'x' has no aligned bytes 8 to 11"
refuses 'ld.shared.u32 %r, [x];' "'x' is in global memory, so 'ld.shared.u32' cannot reach it" '.global .u32 x;'
refuses 'mov.u32 %r, 1 mov.u32 %s, 2;' "expected ';', found 'mov.u32'"
refuses '' "'x' has more initializers than elements" '.global .u8 x[2] = {1, 2, 3};'
refuses '' "'y' is not declared" '.global .u64 x = y;'

refuses '' "larger than the limit of 4294967296 bytes" '.global .u64 x[0x4000000000000000];'
refuses '' "limited to 4294967296 bytes" '.global .u8 x[0xf0000000], y[0xf0000000];'
refuses '' "nested more than 256 deep" ".global .u32 x = $(repeat - 100000)1;"
refuses "$(repeat '{' 100000)$(repeat '}' 100000)" "nests blocks more than 256 deep"
refuses '.param .b8 x[0x10000000];' "more than 4194304 registers"

with_test '' '.func unused { .reg .b64 %t; .reg .b32 %r; txq.width.b32 %r, [%t], 1; }' >image
ok "a function that is never called is never decoded" nvptx-run image

with_test '.reg .b64 %x<4000000000>; mov.b64 %x3999999999, 5; call show, (%x3999999999);' >image
is "only the registers in use take room" "$(capped)" 5

with_test "$(repeat '.param .b64 a%d; ' 100001) st.param.b64 [a100000], 9; call last, ($(repeat 'a%d, ' 100000) a100000);" \
  ".func last ($(repeat '.param .b64 p%d, ' 100000) .param .b64 p100000) {
    .reg .b64 %v; ld.param.b64 %v, [p100000]; call show, (%v); }" >image
is "a function with 100,001 parameters" "$(capped)" 9

with_test 'mov.u64 %a, v200000; mov.u64 %v, 0;
  L: ld.u64 %a, [%a]; add.u64 %v, %v, 1; setp.ne.u64 %p, %a, 0; @%p bra L; call show, (%v);' \
  ".global .u64 v0; $(awk 'BEGIN { for (i = 0; i < 200000; i++) print ".global .u64 v" i + 1 " = generic(v" i ");" }')" >image
is "a chain of 200,001 variables" "$(capped)" 30d41

with_test "mov.u32 %r, %laneid; setp.eq.u32 %p, %r, 0;
  $(repeat '@%%p bra M%d; add.u32 %%r, %%r, 1; M%d: ' 100000)
  cvt.u64.u32 %v, %r; call show, (%v);" >image
is "100,000 divergent branches" "$(capped -L 2 | xargs)" "0 186a1"

with_test "mov.u32 %r, %laneid; mov.u32 %s, 0; $(repeat 'L%d: add.u32 %%s, %%s, 1; ' 50000) setp.eq.u32 %p, %r, 99;
  $(repeat '@%%p bra L%d; ' 50000) cvt.u64.u32 %v, %s; call show, (%v);" >image
is "50,000 overlapping loops" "$(capped -L 2 | xargs)" "c350 c350"

with_test 'call down, (2000000); call show, (1);' \
  '.func down (.reg .b32 %n) { .reg .pred %p; sub.u32 %n, %n, 1; setp.ne.u32 %p, %n, 0; @%p call down, (%n); }' >image
is "two million nested calls" "$(capped -S 0x4000000)" 1

with_test '.param .b8 wide[8000000]; call test;' >image
fails "recursion with many registers" 127 "more registers than there is memory for" capped -L 32

with_test '' '.global .u8 x[0xff000000];' >image
fails "variables that the host has no room for" 127 "could not allocate" capped
finish
