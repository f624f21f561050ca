#!/bin/bash
# --merge writes one module that means what the image does.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"
. "$T/ld/lib.sh"

# program NAME STATUS MODULE...
program() {
  ptx "${@:3}" >program.s
  assembles "$1" program.s program.o
  exits "$1" "$2" program.o
}

cat "$T"/demo/{start,hello}.s | nvptx-as --no-verify >demo.o
nvptx-ld --merge demo.o -o merged
is 'one module and no NUL' "$(grep -c '^\.version' merged) $(tr -cd '\0' <merged | wc -c)" '1 0'
is 'that runs' "$(nvptx-run --device=cpu merged)" "$(nvptx-ld demo.o | nvptx-run --device=cpu)"
is 'and has the same global symbols' "$(nvptx-nm -g merged)" "$(nvptx-nm -g demo.o)"
ok 'it is an object' cmp merged <(nvptx-as --no-verify merged)
ok 'merging it again changes nothing' cmp merged <(nvptx-ld --merge merged)
ok 'CRLF makes no difference' cmp merged <(sed 's/$/\r/' demo.o | nvptx-ld --merge)

sum='ld.param.u32 %r, [out]; .reg .u32 %s; call (out), other, (); ld.param.u32 %s, [out]; add.u32 %r, %r, %s;'
program 'statics that clash, one named like an opcode' 34 \
  "$(declares other) $(gives ret 30 '') $(main_with "call (out), ret, (); $sum")" \
  "$(gives ret 4 '') .visible .func (.param .b32 r) other () { .param .b32 x; .reg .b32 %x;
    call (x), ret, (); ld.param.b32 %x, [x]; st.param.b32 [r], %x; ret; }"
program 'a static gives way to a later global' 5 \
  ".global .u32 a = 1, v = 5, b = 2; $(main_with 'ld.global.u32 %r, [v];')" '.visible .global .u32 v = 6;'
program 'a strong definition beats an earlier weak one' 2 "$(gives f 1 .weak) $(main_calling f)" "$(gives f 2)"
program 'the first weak one wins' 3 "$(declares f) $(main_calling f)" "$(gives f 3 .weak)" "$(gives f 2 .weak)"
program 'variables point at each other across modules' 6 \
  ".extern .global .u64 b[2]; .visible .global .u64 a = generic(b);
  $(main_with 'ld.global.u64 %p, [a]; ld.u32 %r, [%p+8];')" '.extern .global .u64 a; .visible .global .u64 b[2] = {generic(a), 6};'
jumps() {
  echo ".visible .func (.param .b32 r) f () { .reg .b32 %r; mov.u32 %r, 20; bra $1; mov.u32 %r, 30; $1: st.param.b32 [r], %r; ret; }"
}
for linkage in '' .visible; do
  program "a label with the name of another module's ${linkage:-static} variable" 21 \
    "$(declares f) $linkage .global .u32 x = 1; $(main_with "call (out), f, (); ld.param.u32 %r, [out];
      .reg .u32 %x; ld.global.u32 %x, [x]; add.u32 %r, %r, %x;")" "$(jumps x)"
done
program 'registers of a family that hide a renamed static' 12 '.global .u32 r1, r;' \
  ".global .u32 r1 = 5, r = 3; $(main_with '{ .reg .u32 r<2>; mov.u32 r1, 7; mov.u32 %r, r1; }
    .reg .u32 %x; ld.global.u32 %x, [r1]; add.u32 %r, %r, %x;')"
ptx "$(jumps late) $(gives late 1) $(main_calling f)" >late.ptx
exits 'or of a later function of its own' 20 late.ptx

merge() {
  ptx "$@" | nvptx-ld --merge
}
is 'the largest common variable wins' "$(merge '.common .global .u8 c[2];' '.common .global .u8 c[9];' '.weak .global .u8 c[5];' | grep 'c\[')" \
  '.visible .global .u8 c[9];'
is 'dynamic shared memory gets the largest alignment' \
  "$(merge '.extern .shared .align 4 .b8 s[];' '.extern .shared .align 16 .b8 s[];' | grep 's\[')" '.extern .shared .align 16 .b8 s[];'
is 'what the driver defines is declared once' "$(merge "$(declares vprintf)" "$(declares vprintf)" | grep -c '^\.extern')" 1
merge '.visible .entry k () .maxntid 32 .pragma "nounroll"; { ret; }' '.extern .entry k (); .visible .global .u64 p = k;' >kernel.ptx
ptxas_takes "a pointer to another module's kernel" kernel.ptx -c
has 'a renamed kernel draws a warning' "$(merge '.entry k { ret; }' '.entry k { ret; }' 2>&1)" "the kernel k is now k\$ld2"
is 'a mapped static keeps its name, and the comments their order' \
  "$(merge '.global .u8 v; .global .u8 w;'$'\n''//:VAR_MAP "w"' '.global .u16 v; .global .u16 w;'$'\n''//:VAR_MAP "v"'$'\n''//:VAR_MAP "w"' |
    grep '^//:\|^\.global' | paste -sd ' ')" \
  "//:VAR_MAP \"w\" //:VAR_MAP \"v\" //:VAR_MAP \"w\$ld2\" .global .u8 v\$ld1; .global .u8 w; .global .u16 v; .global .u16 w\$ld2;"

merge '.file 1 "a.c" .file 2 "both.h" .visible .entry a {
  .loc 2 10 0
  .loc 1 11 0, function_name s, inlined_at 2 10 0
  ret; } .section .debug_str { s: .b8 97, 0 }' '.file 1 "both.h" .file 2 "b.c" .visible .entry b {
  .loc 1 20 0
  .loc 2 21 0, function_name s, inlined_at 1 20 0
  .loc 2 22 0, function_name .debug_str+1, inlined_at 1 20 0
  ret; } .section .debug_str { s: .b8 98, 98, 0 }' >lines.ptx
is 'files are numbered again, and lines follow' "$(grep '^\.file\|^\.loc' lines.ptx)" ".file 1 \"a.c\"
.file 2 \"both.h\"
.file 3 \"b.c\"
.loc 2 10 0
.loc 1 11 0, function_name s\$ld1, inlined_at 2 10 0
.loc 2 20 0
.loc 3 21 0, function_name s\$ld2, inlined_at 2 20 0
.loc 3 22 0, function_name \$L__strings\$ld2+1, inlined_at 2 20 0"
ptxas_takes 'line information' lines.ptx -lineinfo

object main.o U:used t:dead K:kernel:used
object used.o T:used T:beside
is 'with --gc-sections' "$(nvptx-ld --merge --gc-sections main.o used.o | definitions)" 'kernel used'
has 'the newest version and target' "$(nvptx-ld --merge used.o <(ptx '.func f { ret; }'))" $'.version 7.8\n.target sm_75\n'
object constructor.o T:_GLOBAL__I_00100_c D:__trigger_gbl_ctors
nvptx-ld --merge constructor.o -o merged
ok 'a merged module keeps its table of constructors when it is linked again' cmp merged <(nvptx-ld merged | tr -d '\0')

fails 'targets that no GPU shares' 1 $'a.o is for sm_90a\n  b.o is for sm_100' \
  eval "ptx '' | sed s/sm_75/sm_90a/ >a.o; ptx '' | sed s/sm_75/sm_100/ >b.o; nvptx-ld --merge a.o b.o"
for old in 'shfl.idx.b32 %r, %r, 0, 31' 'vote.ballot.b32 %r, 1'; do
  printf '.version 4.2\n.target sm_52\n.address_size 64\n.visible .entry k {\n.reg .b32 %%r; %s; }\n' "$old" >old.ptx
  fails "$old for sm_75" 1 "old.ptx:5: ${old%% *} without .sync cannot be merged" nvptx-ld --merge old.ptx <(ptx '')
done
ok 'but not for sm_52' nvptx-ld --merge old.ptx used.o -o merged
merge '.extern .func f; .visible .global .u64 table = f;' '.visible .func f (.param .b32 a) { ret; }' >pointer.ptx
has 'a wrong prototype of a function that is only pointed at is dropped' "$? $(<pointer.ptx)" '0 ' '.visible .func f (.param'
ptxas_takes 'the pointer' pointer.ptx
fails 'two alignments of a parameter' 1 'declares a parameter with .align 4' \
  merge ".extern .func f (.param .align 4 .b8 a[8]); .entry k { .param .align 4 .b8 a[8]; call f, (a); }" \
  '.visible .func f (.param .align 8 .b8 a[8]) { ret; }'
fails "two prototypes of the driver's function" 1 'refuse the prototypes of free' \
  merge '.extern .func free (.param .b32 a);' '.extern .func free (.param .b64 a); .entry k { call free, (0); }'
fails 'two modes of textures' 1 'with and without texmode_independent' \
  nvptx-ld --merge <(ptx '' | sed 's/sm_75/&, texmode_independent/') used.o
fails 'one name in two state spaces' 1 $'a .global variable in <stdin>[1]:4\n  it is a .const variable in <stdin>[2]:4' \
  merge ".extern .global .u32 v; $(main_with 'ld.global.u32 %r, [v];')" '.visible .const .u32 v;'
finish
