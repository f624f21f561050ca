#!/bin/bash
# Launches that the CPU device refuses, and faults in a grid. t/cpu/kernels/ has those that work.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=cpu/programs.sh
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
is 'with any other variable, that race gives a wrong sum' "$(refilled mine)" 224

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
faults 'past dynamic shared memory' 'st.shared.u32 [0x10000], 1;' 'past the end of shared memory'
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
results=$(for native in hot hot never always; do NVPTX_CPU_NATIVE=$native launch --threads=1 --grid=3000 --block=64; done)
is '--threads=1 gives one result' "$(in_runs <<<"$results" | sed 's/\*[1-9][0-9]*$//')" 4

# Block 0 can end only if block 1 runs meanwhile.
kernel 'setp.eq.u32 %p, %b, 1; @%p st.volatile.u32 [%a], 5; L: ld.volatile.u32 %r, [%a]; setp.eq.u32 %p, %r, 0; @%p bra L;'
is 'blocks run at the same time' "$(launch --threads=2 --grid=2)" 5
finish
