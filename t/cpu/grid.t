#!/bin/bash
# Launches that the CPU device refuses, and faults in a grid. t/cpu/kernels/ has those that work.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
export NVPTX_RUN_DEVICE=cpu

# kernel BODY [DIRECTIVES]: writes the kernel k, with a buffer at %a, the thread in %t and the block in %b.
kernel() {
  module ".visible .entry k (.param .u64 buffer) ${2-} {
.reg .u64 %a, %v; .reg .u32 %t, %b, %r; .reg .pred %p; ld.param.u64 %a, [buffer]; mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x;
$1
}" >image
}
launch() {
  nvptx-launch --timeout=60 "$@" image k out:u32:1
}

kernel 'red.add.u32 [%a], 1;'
for size in --block={1024,1\,1024,16\,1\,64} --grid={1024,1\,1024,32\,2\,16}; do
  is "$size" "$(launch "$size")" 1024
done
is 'the most blocks along y' "$(launch --grid=1,65535)" 65535
for size in --block={1025,1\,1025,1\,1\,65} --grid={2147483648,1\,65536,1\,1\,65536}; do
  fails "$size" 1 "cannot launch k: the ${size:2:4}" launch "$size"
done
fails 'too many threads in all' 1 'the block is 32 x 33 x 1 threads, and may have 1024 in all' launch --block=32,33
is 'the most shared memory' "$(launch --shared=$((227 << 10)))" 1
fails 'a byte more' 1 '232449 of dynamic shared memory' launch --shared=$(((227 << 10) + 1))

kernel '.shared .b8 fixed[49152]; st.shared.u8 [fixed+49151], 1;'
is '48 KiB of static shared memory' "$(launch)" 0
kernel '.shared .b8 fixed[49153]; st.shared.u8 [fixed], 1;'
fails 'a byte more' 1 'it needs 49153 bytes of static' launch
fails 'which dynamic memory does not excuse' 1 '49153 bytes of static' launch --shared=4
kernel '' '.maxntid 8, 8'
is '.maxntid counts threads' "$(launch --block=64)" 0
fails 'and allows no more' 1 'its .maxntid allows 64' launch --block=65
kernel '' '.reqntid 8, 8'
is '.reqntid' "$(launch --block=8,8)" 0
fails 'asks for a shape' 1 'its .reqntid asks for 8 x 8 x 1' launch --block=64

# refilled NAME: each thread adds up what it finds in a variable, which thread 0 sets to 1 before a
# barrier and to 2 straight after it. GCC does so where one worker routine calls another.
refilled() {
  module ".shared .u32 $1;
.visible .entry k (.param .u64 buffer) {
.reg .u64 %a; .reg .u32 %r; .reg .pred %p; ld.param.u64 %a, [buffer]; mov.u32 %r, %tid.x; setp.eq.u32 %p, %r, 0;
@%p st.shared.u32 [$1], 1; bar.sync 0; ld.shared.u32 %r, [$1]; @%p st.shared.u32 [$1], 2; red.add.u32 [%a], %r;
}" >image
  launch --block=128
}
is "all workers read OpenACC's broadcast buffer before it is refilled" "$(refilled __oacc_bcast)" 128
is 'with any other variable, that race gives a wrong sum' "$(NVPTX_CPU_NATIVE=always refilled mine)" 224

# faults NAME BODY PHRASE...: on 4 x 2 blocks of 64 x 2 threads, in every way of executing it.
faults() {
  local way
  kernel "$2"
  for way in 'never --threads=1' 'always --threads=4'; do
    NVPTX_CPU_NATIVE=${way% *} try launch --grid=4,2 --block=64,2 --shared=16 "${way#* }"
    has "$1 ($way)" "$status [$out] $err" '1 [] nvptx-launch: ' "${@:3}"
  done
}
one_thread='setp.eq.u32 %p, %t, 37; setp.eq.and.u32 %p, %b, 3, %p; mov.u32 %r, %tid.y; setp.eq.and.u32 %p, %r, 1, %p;
  mov.u32 %r, %ctaid.y; setp.eq.and.u32 %p, %r, 1, %p;'
faults 'a fault names the kernel, the block, the thread and the line' "$one_thread @%p st.u32 [%a+4096], 1;" \
  '4-byte store' 'in kernel k, block (3, 1, 0), thread (37, 1, 0)' '#0 k (image:7)'
lacks "and not in a GPU's words" "$err" 'error getting kernel result'
faults 'a fault ends the blocks that spin' "setp.eq.u32 %p, %b, 0; @%p trap; L: bra L;" trap 'block (0, '
faults 'past dynamic shared memory' 'mov.u32 %r, 0x10000; st.shared.u32 [%r], 1;' 'past the end of shared memory'
faults 'warps at different barriers' 'shr.u32 %r, %t, 5; bar.sync %r;' deadlock '#0 k (image:6)'
faults 'a count that the block does not reach' 'bar.sync 0, 160;' deadlock
faults 'a count that is no number of warps' 'mov.u32 %r, 48; bar.sync 0, %r;' 'cannot wait for 48 threads'
faults 'a shuffle against a barrier' \
  'setp.eq.u32 %p, %t, 0; @%p barrier.sync 0; @!%p shfl.sync.idx.b32 %r, %t, 0, 31, -1;' deadlock

printf 'first line\n  values[i] = 0;\n' >source.cu
kernel '.loc 1 2 3
st.u32 [%a+2], 0;'
{ tr -d '\0' <image && echo '.file 1 "source.cu"'; } >located
fails 'a fault quotes its source line' 1 $'#0 k at source.cu:2 (located:7)\n     | values[i] = 0;' \
  nvptx-launch located k out:u32:2

kernel 'L: bra L;'
fails '--timeout ends a grid' 1 'timed out after 0.1 seconds' launch --timeout=0.1 --grid=100 --block=64 --threads=3
kernel ''
fails 'and one of very many short blocks' 1 'timed out' launch --timeout=0.1 --grid=2147483647,65535

# The result depends on the order of all threads, and on the clock.
kernel 'mov.u32 %r, %clock; mad.lo.u32 %t, %b, 77, %t; add.u32 %t, %t, %r; ld.volatile.u32 %r, [%a]; mad.lo.u32 %r, %r, 31, %t;
  st.volatile.u32 [%a], %r;'
results=$(for _ in 1 2 3; do launch --threads=1 --grid=3000 --block=64; done)
is '--threads=1 gives one result' "$(in_runs <<<"$results" | sed 's/\*[1-9][0-9]*$//')" 3
results=$(for seed in 1 1 2 2 3 3; do launch --threads=1 --seed=$seed --grid=3000 --block=64; done)
is 'and so does each seed, but another' "$(in_runs <<<"$results" | sed -E 's/\*[1-9][0-9]*//g')" '2 2 2'

# Each warp, or block, appends its number to the digits of the word.
append='ld.u32 %r, [%a]; L: mad.lo.u32 %t, %r, 10, %b; mov.u32 %seen, %r; atom.cas.b32 %r, [%a], %r, %t; setp.ne.u32 %p, %r, %seen; @%p bra L;'
kernel ".reg .u32 %seen; mov.u32 %b, %laneid; setp.ne.u32 %p, %b, 0; @%p ret; mov.u32 %b, %warpid; add.u32 %b, %b, 1; $append"
is 'without a seed, warps start in order' "$(launch --threads=1 --block=128)" 1234
is 'seeds give other orders' "$(for seed in {1..40}; do launch --threads=1 --block=96 --seed="$seed"; done | sort -u | xargs)" \
  '123 132 213 231 312 321'
kernel ".reg .u32 %seen; add.u32 %b, %b, 1; $append"
is 'and so for blocks' "$(launch --threads=1 --grid=3)" 123
is 'each of which still runs once' "$(for seed in {1..40}; do launch --threads=1 --grid=3 --seed="$seed"; done | sort -u | xargs)" \
  '123 132 213 231 312 321'

kernel 'ld.u32 %r, [%a]; add.u32 %r, %r, 1; st.u32 [%a], %r;'
is 'warps that add without an atomic lose updates' "$(launch --threads=1 --block=1024)" 1
is 'and so do blocks' "$(launch --threads=1 --grid=8)" 1

# fresh BODY [FLAG...]: the word that the body loads into %r.
fresh() {
  module ".extern .func (.param .u64 block) malloc (.param .u64 size); .global .u32 variable;
.visible .entry k (.param .u64 buffer) {
.reg .u64 %a; .reg .u32 %r; .shared .u32 common; .local .u32 own[50000]; $1 ld.param.u64 %a, [buffer]; st.u32 [%a], %r;
}" >image
  launch --stack-size=300000 "${@:2}"
}
for load in 'ld.shared.u32 %r, [common];' 'ld.local.u32 %r, [own];' 'call (%a), malloc, (100000000); ld.u32 %r, [%a+99999996];'; do
  is "fresh memory holds a pattern: $load" "$(fresh "$load")" $((0xffffffff))
  is 'which --fill chooses' "$(fresh "$load" --fill=0x12)" $((0x12121212))
done
is 'each block has fresh shared memory' "$(fresh 'atom.shared.exch.b32 %r, [common], 5;' --threads=1 --grid=9)" $((0xffffffff))
is 'a variable is zero' "$(fresh 'ld.global.u32 %r, [variable];')" 0
fails 'a byte is at most 255' 1 'expected 0 to 255' launch --fill=256

for native in never always; do
  export NVPTX_CPU_NATIVE=$native
  for shuffle in 'down.b32 %r, 7, 4' 'idx.b32 %r, 7, 9' 'down.b32 %r, %r, 4'; do
    kernel "add.u32 %r, %t, 1; shfl.sync.$shuffle, 31, 0xff; setp.eq.u32 %p, %t, 5; @%p st.u32 [%a], %r;"
    is "$native: an absent lane gives 0 to shfl.$shuffle" "$(launch --block=8)" 0
  done
done
unset NVPTX_CPU_NATIVE

kernel 'st.u32 [%a], 1;' '.reqnctapercluster 2'
sed -i 's/^\.version .*/.version 7.8/; s/^\.target .*/.target sm_90/' image
fails 'clusters are refused by name' 1 '.reqnctapercluster asks for clusters of 2 x 1 x 1' launch --grid=2

# widened [PRAGMA]: a load of 16 bytes from 12 of shared memory, whose last word another warp may be writing.
widened() {
  module ".extern .shared .align 16 .u32 s[]; .visible .entry k (.param .u64 buffer) {
.reg .u64 %a; .reg .u32 %t, %r<4>; .reg .pred %p; ld.param.u64 %a, [buffer]; mov.u32 %t, %tid.x;
setp.eq.u32 %p, %t, 32; @%p st.shared.u32 [s+12], 1; setp.ne.u32 %p, %t, 0; @%p ret;
st.shared.u32 [s+8], 21; ${1-} ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [s]; st.u32 [%a], %r2;
}" >image
}
widened '.pragma "used_bytes_mask 0xfff";'
is 'a widened load may pass the end of shared memory' "$(launch --shared=12)" 21
is 'its unused bytes are not out of bounds' "$(launch --shared=12 --check=all)" 21
is 'and do not race' "$(launch --shared=16 --block=64 --check=all)" 21
widened
fails 'without the pragma they are out of bounds' 1 'past its end' nvptx-launch --shared=12 --check image k out:u32:1:out
fails 'and race' 1 'race' nvptx-launch --shared=16 --block=64 --check=all image k out:u32:1:out

# Block 0 can end only if block 1 runs meanwhile.
kernel 'setp.eq.u32 %p, %b, 1; @%p st.volatile.u32 [%a], 5; L: ld.volatile.u32 %r, [%a]; setp.eq.u32 %p, %r, 0; @%p bra L;'
for threads in 1 2; do
  is "blocks run at the same time, with --threads=$threads" "$(launch --threads=$threads --grid=2)" 5
done

cat >old.ptx <<END
.version 1.4
.target sm_10
.entry k (.param .u64 out) { .reg .u64 %a; .reg .f32 %f; ld.param.u64 %a, [out];
mad.f32 %f, 0f3f800001, 0f3f7ffffe, 0fbf800000; st.global.f32 [%a], %f; }
END
is "the first GPUs' mad.f32 is fused, as on all later ones" "$(nvptx-launch --device=cpu old.ptx k out:u32:1)" $((0xa8800000))
finish
