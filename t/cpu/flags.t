#!/bin/bash
# --stack-size, --heap-size, --timeout and --trace on the CPU device.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
export NVPTX_RUN_DEVICE=cpu

with_test '.local .b8 big[200000]; st.local.u8 [big], 1;' >image
fails "the default stack is a GPU's" 127 "the stack has 131072" nvptx-run image
ok "--stack-size gives more" nvptx-run -S 0x40000 -L 32 image
with_test '.local .b8 small[2000];' >image
fails "--stack-size gives less" 127 "stack overflow" nvptx-run -S 1024 image
fails "too large a stack is refused" 127 "takes 0 to 1073741824" nvptx-run -S 0x10000000000 image

# Shows how many blocks of a kilobyte fit, twice, freeing them in between.
with_test 'mov.u32 %s, 0;
round: mov.b64 %v, 0; mov.b64 %b, 0;
take: call (%a), malloc, (1024); setp.eq.u64 %p, %a, 0; @%p bra full;
  st.u64 [%a], %b; mov.b64 %b, %a; add.u64 %v, %v, 1; bra take;
full: call show, (%v);
give: ld.u64 %a, [%b]; call free, (%b); mov.b64 %b, %a; setp.ne.u64 %p, %a, 0; @%p bra give;
  call free, (%a); add.u32 %s, %s, 1; setp.lt.u32 %p, %s, 2; @%p bra round;' \
  '.extern .func (.param .b64 p) malloc (.param .b64 n); .extern .func free (.param .b64 p);' >image
is "--heap-size bounds malloc" "$(nvptx-run -H 0x10000 image | xargs)" "40 40"
fails "too large a heap is refused" 127 "the heap size" nvptx-run -H 0xffffffffffffffff image

# A million blocks of 16 bytes, which are never touched. An entry of a map for each would take 50 MB.
with_test 'mov.b64 %v, -1; L: call (%a), malloc, (1); add.u64 %v, %v, 1; setp.ne.u64 %p, %a, 0; @%p bra L;
  call show, (%v);' '.extern .func (.param .b64 p) malloc (.param .b64 n);' >image
if [[ -x /usr/bin/time && -z $EMULATOR ]]; then
  peak() { /usr/bin/time -f %M -o kilobytes nvptx-run -H "$1" image >blocks && cat kilobytes; }
  least=$(peak 0x10000)
  ok "the heap's books are small beside the heap" test $(($(peak 0x1000000) - least)) -lt 4096
  is "and all of the heap is used" "$(cat blocks)" 100000
else
  skip 'needs GNU time, on this processor'
fi

# The image is large enough to be mapped. The run waits for the pipe to be read, and `late` is decoded after that.
with_test 'mov.u32 %r, 0; L: call show, (-1); add.u32 %r, %r, 1; setp.lt.u32 %p, %r, 100000; @%p bra L; call late;' \
  "$(printf '%100000s' '') .func late { call show, (0xabc); }" >image
is "a running image does not change with its file" \
  "$(nvptx-run image 2>&1 | { read -r _ && : >image && tail -n 1; }; echo "$?")" $'abc\n0'

for loop in 'L: bra L;' 'L: bar.warp.sync -1; bra L;' 'L: mov.u32 %r, %clock; call nothing; bra L;'; do
  with_test "call show, (7); $loop" '.func nothing { ret; }' >image
  for lanes in 1 2; do
    try nvptx-run --timeout=0.05 -L $lanes image
    has "--timeout ends '$loop' in $lanes lanes" "$status ${out:0:1} $err" "127 7 " "timed out after 0.05 seconds" " test"
  done
done

with_test 'L: call show, (7); bra L;' >image
nvptx-run --timeout=60 image 2>errors | head -n 1 >first
is "a closed pipe ends the run quietly" "$(cat first errors)" 7

with_test 'call (%r), twice, (-3);' '.func (.reg .b32 %d) twice (.reg .b32 %n) { add.u32 %d, %n, %n; ret; }' >image
try nvptx-run --trace image
is "--trace shows calls and returns" "$status$out $(tail -n +2 <<<"$err")" "0   call test()
    call twice(0xfffffffd)
    return twice = 0xfffffffa
  return test"
try nvptx-run --trace -L 2 image
has "--trace names each lane" "$err" "lane  0:     call twice" "lane  1:     return twice"

NVPTX_CPU_NATIVE=perhaps fails "NVPTX_CPU_NATIVE is checked" 127 "hot, never or always" nvptx-run image
finish
