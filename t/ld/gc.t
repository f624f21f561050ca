#!/bin/bash
# --gc-sections drops what nothing reaches, and keeps what the driver, libgomp and mkoffload need.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

kept() {
  nvptx-ld --gc-sections "$@" | definitions
}

object main.o U:used U:missing U:idle T:dead:missing,idle t:inner:used K:kernel:inner D:dead_data
object used.o W:used T:beside
object idle.o T:idle
ar qcS lib.a used.o idle.o

try nvptx-ld --gc-sections --print-gc-sections main.o lib.a -o image
is 'what a kernel reaches stays' "$status $(definitions <image)" '0 inner used'
has 'with the kernel, though it has no marker' "$(tr -d '\0' <image)" $'}\n.visible .entry kernel' '// END PREAMBLE'
is 'declarations go too' "$(nvptx-nm -u image)" ''
is '--print-gc-sections' "${err//nvptx-ld: removing unused /}" 'declaration missing in main.o
declaration idle in main.o
function dead in main.o
variable dead_data in main.o
function beside in lib.a(used.o)
module lib.a(idle.o)'
ok 'collecting again changes nothing' cmp image <(nvptx-ld --gc-sections image)
fails 'it is off by default' 1 'unresolved symbol missing' nvptx-ld main.o lib.a
fails 'live code still needs its symbols' 1 'unresolved symbol missing' nvptx-ld --gc-sections -u dead main.o lib.a
is '-u is a root' "$(kept -u beside main.o lib.a)" 'inner used beside'
object strong.o T:used
is 'weak and strong definitions all stay' "$(kept main.o used.o strong.o)" 'inner used used'

object mapped.o d:private T:indirect T:unmapped D:__nvptx_clocktick D:__gomp_additional_icvs
printf '//:VAR_MAP "private"\n//:IND_FUNC_MAP "indirect"\n' >>mapped.o
is "map comments and libgomp's names are roots" "$(kept mapped.o)" 'private indirect __nvptx_clocktick __gomp_additional_icvs'
is 'and the comments stay' "$(nvptx-ld --gc-sections mapped.o | grep -ac '^//:')" 2

object constructor.o T:_GLOBAL__I_00100_c:setup t:setup
object trigger.o D:__trigger_gbl_ctors
is 'constructors and their table are roots' "$(kept constructor.o trigger.o)" \
  '_GLOBAL__I_00100_c setup __trigger_gbl_ctors __CTOR_LIST__ __DTOR_LIST__ __nvptx_ld_anchor'

{
  preamble
  cat <<'END'
.func target; .func other_name; .alias other_name, target; .func unused {}
.global .v2 .u32 vector; .global .u32 nothing;
.global .u64 table[1] = {other_name};
.func target { ret; }
.visible .entry k { .reg .u64 %r; mov.u64 %r, table; mov.u64 %r, vector.x; }
END
} | tail -n +2 >plain.o
is 'initializers, aliases and vector components are followed' \
  "$(nvptx-ld --gc-sections plain.o | nvptx-nm -P | cut -d ' ' -f 1 | paste -sd ' ')" 'k other_name table target vector'
printf '.section .debug_info { .b64 nothing }\n' >>plain.o
ok 'a module with debug data stays whole' cmp <(nvptx-ld --gc-sections plain.o) <(nvptx-ld plain.o)
fails 'an image of nothing is an error' 1 '--gc-sections dropped everything' nvptx-ld --gc-sections idle.o
has "and for GCC's linker a warning" "$(nvptx-none-ld --gc-sections idle.o 2>&1)" 'warning: --gc-sections dropped everything'
COLLECT_GCC=x86_64-linux-gnu-accel-nvptx-none-gcc try nvptx-ld --gc-sections idle.o -o bare
is 'under offloading, where a program may only move data, a bare module stays' \
  "$status$err $(grep -ac '^.version' bare) $(nvptx-nm bare 2>/dev/null)" '0 1 '
finish
