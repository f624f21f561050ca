#!/bin/bash
# GCC's OpenMP target regions run in a warp of 32 lanes, with the real libgomp around them.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
need_peers corpus

# region FILE KERNEL OFFSET: calls the kernel as libgomp's plugin would launch it, with one mapped
# variable, and shows that variable's 8 bytes at the offset.
region() {
  sed -E 's|^(\.visible )?\.entry ([^ ]*)(.*[^;])$|// BEGIN GLOBAL FUNCTION DEF: \2\n.visible .func \2\3|' \
    "$PEERS/corpus/offload/$1.s" | nvptx-as --no-verify -o region.o
  with_test "cvta.global.u64 %a, mapping; cvta.global.u64 %b, stack; call $2, (%a, %b, 65536);
    mov.u32 %r, %laneid; setp.eq.u32 %p, %r, 0; ld.global.u64 %v, [data+$3]; @%p call show, (%v);" \
    ".global .align 16 .b8 data[4000], stack[65536]; .global .u64 mapping[] = {generic(data)};
    .extern .func $2 (.param .u64 data, .param .u64 stack, .param .u64 size);" >launcher
  nvptx-ld launcher region.o -L"$PEERS/corpus/lib/mgomp" -lm -lgomp -latomic -lgcc -lc |
    nvptx-run --device=cpu --timeout=60 --lanes=32 2>&1
}

# shellcheck disable=SC2016 # The dollars are part of the names.
{
  is "a parallel loop: sinf(2) and sinf(3)" "$(region sines 'main$_omp_fn$0' 8)" 3e1081c33f68c7b7
  is "printf, once for the whole warp" "$(region sines 'main$_omp_fn$2' 0)" $'hi 1.000000\n0'
  is "a reduction: 4950.0" "$(region reduce 'main$_omp_fn$0' 0)" 40b3560000000000
}
finish
