#!/bin/bash
# What other compilers write links, and NVIDIA's tools take the result.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"
. "$T/ld/lib.sh"

for name in bare-prototype driver-call; do
  ok "$name links" eval "nvptx-as --no-verify '$T/ld/$name.ptx' | nvptx-ld >image"
  nvlink_takes "$name" image
done
ok 'a bare prototype needs no assembler' nvptx-ld "$T/ld/bare-prototype.ptx" -o image
ok 'a module may define what the driver has only as a fallback' nvptx-ld -o image <(ptx "$(gives cudaGraphLaunch 1)")
fails 'a name that only looks like one of the driver is unresolved' 1 'unresolved symbol cudaGraphLaunchX' \
  nvptx-ld <(ptx "$(declares cudaGraphLaunchX) $(main_calling cudaGraphLaunchX)")
fails 'a launch from the device' 1 'libcudadevrt.a has this as machine code' nvptx-ld "$T/ld/child-launch.ptx"

# The form of the function tables that GCC's mkoffload adds: one line, and no .address_size.
printf '%s' '.version 7.3' '.target sm_52' '.file 2 "<dummy>"' "$(declares seven)" \
  '.visible .global .align 8 .u64 table[] = {seven};' >table.ptx
ptx "$(gives seven 7) $(main_calling seven)" >seven.o
is "mkoffload's table" "$(nvptx-as --no-verify table.ptx | head -n 3)" $'.version 7.3\n.target sm_52\n.file 2 "<dummy>"'
has 'has a target' "$(nvptx-arch table.ptx)" 'target   sm_52 '
ok 'links with 64-bit modules' nvptx-ld table.ptx seven.o -o image
nvlink_takes 'the table' image
nvptx-ld --merge table.ptx seven.o -o merged
ptxas_takes 'the table, merged' merged
lacks 'merging invents no address size' "$(nvptx-ld --merge --ignore-unresolved-symbol=seven table.ptx)" .address_size

names() {
  nvptx-ld "$@" | nvptx-nm -P | cut -d ' ' -f 1 | paste -sd ' '
}
is '--gc-sections -u keeps a static' "$(names --gc-sections -u table "$T/ld/host-variable.ptx")" 'idle table'
object gomp.o D:__gomp_indirect_addr_hmap D:__gomp_of_a_later_release D:gomp_private T:__gomp_function
is "libgomp's variables are kept by their prefix" "$(names --gc-sections gomp.o)" '__gomp_indirect_addr_hmap __gomp_of_a_later_release'

ptx "$(declares hook .weak) .global .u64 table[1] = {hook}; $(main_with 'mov.u64 %p, hook; ld.global.u64 %q, [table];
  or.b64 %p, %p, %q; mov.u32 %r, 3; setp.eq.u64 %c, %p, 0; @%c bra done;
  call (out), hook, (); ld.param.u32 %r, [out]; done:')" >weak.o
ptx "$(gives hook 5)" >hook.o
assembles 'a weak reference' weak.o assembled.o
exits 'a weak reference to nothing is null' 3 weak.o
exits 'a weak reference finds a definition' 5 weak.o hook.o
is '--ignore-unresolved-symbol leaves it open' "$(nvptx-ld --ignore-unresolved-symbol=hook weak.o | nvptx-nm -u | tr -d ' ')" Uhook
fails 'a strong reference beside it is still unresolved' 1 'unresolved symbol hook' nvptx-ld weak.o \
  <(ptx "$(declares hook) .visible .global .u64 pointer = hook;")
ptx "$(declares hook)" >idle.o
exits 'unless it is unused' 3 weak.o idle.o
ptx "$(declares hook .weak) $(main_calling hook)" | nvptx-ld >image
fails 'calling a null reference traps' 127 trap nvptx-run --device=cpu image
ptx "$(declares hook '') $(main_calling hook)" >opencl.o
assembles 'a prototype without .extern' opencl.o assembled.o
exits 'a prototype without .extern' 5 opencl.o hook.o

ok 'an unused .extern links' eval "nvptx-as --no-verify '$T/ld/unused-extern.ptx' | nvptx-ld >image"
is 'and runs' "$(nvptx-launch --device=cpu image mark --get=flag=u64)" 1
nvlink_takes 'the unused .extern' image
ptx "$(declares gone) .extern .const .u32 lost; .extern .global .u32 a[2],
  v, b; $(main_with 'ld.global.u32 %r, [v];')" '.visible .global .u32 v = 6;' >unused.o
exits 'so do unused variables, which nvlink would refuse' 6 unused.o
ok 'and the merged module links again' nvptx-ld merged -o image
fails 'a used one does not' 1 'unresolved symbol v' nvptx-ld <(ptx '.extern .global .u32 v; .global .u64 p = generic(v);')

# sized FIRST SECOND: the first module reads v.
sized() {
  ptx "$1 $(main_with 'ld.global.u32 %r, [v];')" "$2" >sized.o
}
for pair in '.extern 100' '.extern 1' '.weak 100' '.common 100'; do
  sized "${pair% *} .global .u32 v[${pair#* }];" '.visible .global .u32 v[2] = {9, 8};'
  for form in --no-merge --merge; do
    fails "$pair elements for 2, $form" 1 "refuse the sizes of v
  sized.o[1]:4 declares $((4 * ${pair#* })) bytes
  sized.o[2]:4 defines 8 bytes" nvptx-ld $form sized.o
  done
done
sized '.extern .global .u32 v[];' '.visible .global .u32 v[2] = {9, 8};'
exits 'an array of no stated size' 9 sized.o
sized '.common .global .u32 v[1];' '.common .global .u32 v[2];'
exits 'common ones of two sizes' 0 sized.o
sized '.extern .global .u32 v;' '.visible .const .u32 v;'
fails 'two state spaces' 1 'refuse the state spaces of v' nvptx-ld sized.o
sized '.extern .global .u32 v;' "$(gives v 1)"
fails 'a function for a variable' 1 'refuse the uses of v' nvptx-ld sized.o
fails 'a kernel for a function' 1 'refuse the uses of k' \
  nvptx-ld <(ptx '.extern .func k; .entry caller { call k; }' '.visible .entry k { ret; }')

# twice TYPE [LINKAGE], and its caller
twice() {
  echo "${2:-.visible} .func (.param .$1 r) twice (.param .b32 unused, .param .$1 x)
    { .reg .f64 %x; ld.param.f64 %x, [x]; add.f64 %x, %x, %x; st.param.f64 [r], %x; ret; }"
}
calls_twice() {
  main_with ".param .$1 x, y; .reg .f64 %x; st.param.b32 [out], 0; st.param.f64 [x], 4.0;
    call (y), twice, (out, x); ld.param.f64 %x, [y]; cvt.rzi.u32.f64 %r, %x;"
}
for pair in b64:f64 f64:b64; do
  ours=${pair%:*} theirs=${pair#*:}
  ptx ".extern .func (.param .$ours r) twice (.param .u32 unused, .param .$ours x); $(calls_twice "$ours")" "$(twice "$theirs")" >spelt.o
  exits "a prototype with .$ours for .$theirs" 8 spelt.o
done
ptx "$(twice b64 .weak) $(calls_twice b64)" "$(twice f64)" >spelt.o
exits 'an overridden definition with .b64 for .f64' 8 spelt.o
ptx ".extern .func (.param .u64 r) twice (.param .u32 unused, .param .u64 x); $(calls_twice u64)" "$(twice f64)" >wrong.o
fails 'an integer for a float is more than spelling' 1 'nvptx-ld: the driver will refuse the prototypes of twice' nvptx-ld wrong.o
ok 'unless it is collected' nvptx-ld --gc-sections -u twice <(sed 's/\.entry __main/.func dead/' wrong.o) -o image
fails "GCC's linker will not merge them" 1 'will refuse the prototypes' nvptx-none-ld --merge wrong.o
has 'and only warns otherwise' "$(nvptx-none-ld wrong.o 2>&1; echo "=$?")" 'warning: the driver will refuse' =0
try nvptx-ld --noinhibit-exec wrong.o -o image
is 'as the filter does when told to' "$err" 'nvptx-ld: warning: the driver will refuse the prototypes of twice
  wrong.o[1]:4 declares (b32, b64) -> (b64)
  wrong.o[2]:4 defines (b32, f64) -> (f64)'

ptx "$(gives setup 0 '') .visible .const .u64 __init_array_object_setup_1_65535 = setup; $(main_with 'mov.u32 %r, 0;')" >orphan.o
fails 'a constructor that nothing calls' 1 'orphan.o:4: nothing calls the constructor' nvptx-ld orphan.o
fails "or one of GCC's" 1 'nothing calls the constructor' nvptx-ld <(module T:_GLOBAL__I_00100_a) <(ptx "$(main_with '')")
has 'is kept for the host to call' "$(names --noinhibit-exec --gc-sections orphan.o 2>/dev/null)" __init_array_object_setup_1_65535 ' setup'

declared=main_\$_msg
ptx ".global .u8 $declared; .section .debug_info { .b64 main.msg }" >dotted.s
has 'as respells a dotted name in debug data' "$(nvptx-as --no-verify dotted.s)" ".b64 $declared"
has 'and so does ld' "$(nvptx-ld dotted.s | tr -d '\0')" ".b64 $declared"
ptx '.section .debug_info { .b64 main.msg }' >dotted.s
ptx '.global .u8 main.msg;' >declared.s
for tool in 'as --no-verify' ld; do
  # shellcheck disable=SC2086 # the tool's words
  fails "$tool names one that means nothing" 1 "dotted.s:4: the debug data names 'main.msg'" nvptx-$tool dotted.s
  # shellcheck disable=SC2086
  fails 'and one that is declared' 1 "declared.s:4: the name 'main.msg' has a '.'" nvptx-$tool declared.s
done
finish
