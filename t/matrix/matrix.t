#!/bin/bash
# Matrix instructions: their results against a model in Python, their faults, and what the checks see of them.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need_commands python3
export NVPTX_RUN_DEVICE=cpu

ok 'every shape and type runs' python3 -B "$T/matrix/products.py" never always
is 'in both engines' "$(grep -c . <<<"$out")" 114
is 'and gives the bits of the model' "$(grep -v '^same' <<<"$out")" ''

# kernel TARGET BODY: %in and %out are buffers, A, B and C stand for fragments, and %lane is the lane.
kernel() {
  local fragments='s/\bA\b/{%a0,%a1,%a2,%a3,%a4,%a5,%a6,%a7}/g; s/\bB\b/{%b0,%b1,%b2,%b3,%b4,%b5,%b6,%b7}/g
    s/\bC\b/{%c0,%c1,%c2,%c3,%c4,%c5,%c6,%c7}/g; s/ROW/sync.aligned.row.m16n16k16/g
    s/MULTIPLY/wmma.mma.sync.aligned.row.row.m16n16k16.f32.f32/g'
  cat >k.ptx <<END
.version 7.8
.target sm_$1
.address_size 64
.visible .entry k (.param .u64 in, .param .u64 out) { .shared .align 16 .b8 tile[1024];
.reg .b64 %in, %out; .reg .b32 %a<8>, %b<8>, %c<8>, %lane, %r; .reg .pred %p;
ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; mov.u32 %lane, %laneid;
$(sed "$fragments" <<<"$2") }
END
}
launch() { nvptx-launch --block="${BLOCK:-32}" "$@" k.ptx k in:u16:ones out:f32:256 | uniq -c | xargs -r; }
yes 15360 | head -n 256 >ones
zero='mov.v4.b32 {%c0,%c1,%c2,%c3}, {0,0,0,0}; mov.v4.b32 {%c4,%c5,%c6,%c7}, {0,0,0,0};'
inputs="wmma.load.a.ROW.f16 A, [%in]; wmma.load.b.ROW.f16 B, [%in]; $zero"
store='wmma.store.d.ROW.f32 [%out], C;'

# one TARGET A B C: the first result of m16n8k16, if all registers of each operand have the same bits.
one() {
  kernel "$1" "mma.sync.aligned.m16n8k16.row.col.f32.${5:-f16}.${5:-f16}.f32 {%c0,%c1,%c2,%c3}, {$2,$2,$2,$2}, {$3,$3}, {0f$4,0f$4,0f$4,0f$4};
    st.b32 [%out], %c0;"
  nvptx-launch --block=32 k.ptx k in:u16:ones out:u32:1 | xargs printf %08x
}

for native in never always; do
  export NVPTX_CPU_NATIVE=$native
  kernel 75 "$inputs mov.u32 %r, 0; L: MULTIPLY C, A, B, C; add.u32 %r, %r, 1; setp.lt.u32 %p, %r, 100; @%p bra L; $store"
  is "a loop accumulates ($native)" "$(launch)" '256 1600'
  is 'and the checks are quiet' "$(launch --check=all)" '256 1600'
  BLOCK=16 fails 'half a warp' 1 'needs all 32 lanes of its warp, and has 16' launch
  kernel 75 "$inputs setp.eq.u32 %p, %lane, 99; @%p MULTIPLY C, A, B, C; @!%p MULTIPLY C, A, B, C; $store"
  is 'guards' "$(launch)" '256 16'
  kernel 75 "$inputs setp.lt.u32 %p, %lane, 8; @%p exit; MULTIPLY C, A, B, C;"
  fails 'lanes that have exited' 1 'and has 24' launch
  kernel 75 'wmma.load.a.ROW.f16 A, [%in+8];'
  fails 'a tile that is not aligned' 1 'misaligned address' launch
  kernel 75 'wmma.load.a.ROW.f16 A, [%in], 12;'
  fails 'nor its stride' 1 'misaligned address' launch
  kernel 75 "$zero wmma.store.d.ROW.f32 [%out], C, 32;"
  fails 'a stride that leads out of the buffer' 1 'illegal address' launch
  kernel 75 'and.b32 %r, %lane, 8; wmma.load.a.ROW.f16 A, [%in], %r;'
  fails 'strides that differ' 1 'different addresses or strides' launch
  kernel 75 'ldmatrix.sync.aligned.m8n8.x1.b16 {%r}, [%in];'
  fails 'ldmatrix from global memory' 1 "wrong state space" launch

  is 'an infinity' "$(one 80 0x7c007c00 0xbc00bc00 3f800000)" ff800000
  is 'times zero' "$(one 80 0x7c007c00 0 3f800000)" 7fffffff
  is 'plus the opposite' "$(one 80 0x7c007c00 0x3c003c00 ff800000)" 7fffffff
  is 'a NaN' "$(one 80 0x7e003c00 0x3c003c00 00000000)" 7fffffff
  is 'an overflow' "$(one 80 0x7f007f00 0x7f007f00 00000000 bf16)" 7f800000
  is 'a subnormal accumulator' "$(one 80 0 0 00000003)" 00000003
  # Sixteen products of 2^-25 each count beside 1 only where 25 bits are kept.
  is "the module's target chooses the arithmetic" "$(one 80 0x0c000c00 0x08000800 3f800000) $(one 90 0x0c000c00 0x08000800 3f800000)" '3f800000 3f800004'
  if [ -z "$EMULATOR" ]; then
    one 80 0x0c000c00 0x08000800 3f800000 >/dev/null
    is 'unless --arch names a GPU' "$(nvptx-emulate --arch=sm_90 nvptx-launch --device=cuda --block=32 k.ptx k in:u16:ones out:u32:1)" $((0x3f800004))
  fi

  half='mad.wide.u32 %in, %lane, 8, %in; mov.u32 %r, tile; mad.lo.u32 %r, %lane, 8, %r; ld.v2.b32 {%a0,%a1}, [%in];
    st.shared.v2.b32 [%r], {%a0,%a1}; bar.sync 0; ld.param.u64 %in, [in];'
  kernel 75 "$half $inputs wmma.load.a.ROW.shared.f16 A, [tile]; MULTIPLY C, A, B, C; $store"
  try launch --check=unset
  has 'a product of a tile that is half unset' "$err" 'nothing has written' tile
  kernel 75 "$half $inputs wmma.load.a.ROW.shared.f16 A, [tile]; MULTIPLY C, A, B, C; mad.wide.u32 %out, %lane, 4, %out; st.b32 [%out], %c0;"
  ok 'whose other rows are fine' launch --check=unset
  kernel 75 "$zero mov.u32 %r, %tid.x; shr.u32 %c0, %r, 5; wmma.store.d.ROW.shared.f32 [tile], C; wmma.load.c.ROW.shared.f32 C, [tile];"
  ok 'a warp reads its own tile' launch --check=races
  BLOCK=64 try launch --check=races
  has 'and two warps race on one' "$err" race tile
done
finish
