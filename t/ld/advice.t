#!/bin/bash
# A failed offload link says each hint once, and ends with the flags that cure it.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

# region NAME...: the object of a target region that calls these.
region() {
  local IFS=,
  module "${@/#/U:}" "K:region:$*"
  echo '//:FUNC_MAP "region"'
}

mkdir lib
object m.o T:sin T:cos
ar qcS lib/libm.a m.o
region sin cos __assert_fail __printf_chk __memcpy_chk >region.o
try nvptx-ld region.o -Llib
is 'each hint comes once' "$(grep -c 'hint: add -lm' <<<"$err") $(grep -c 'hint: .*FORTIFY' <<<"$err")" '1 1'
is 'and the flags last' "${err##*$'\n'}" 'nvptx-ld: build again with: -foffload-options=nvptx-none=-lm -DNDEBUG -U_FORTIFY_SOURCE'
lacks 'a link that goes on needs no cure' "$(nvptx-ld --warn-unresolved-symbols region.o -Llib -o image 2>&1)" 'build again'

while IFS=: read -r name phrase; do
  fails "$name" 1 "$phrase" nvptx-ld <(region "$name")
done <<'END'
helper:probably lacks `declare target` or `acc routine`
__exp_finite:glibc's name for exp under -ffast-math
__errno_location:glibc's name for errno
__ctype_b_loc:build again with: -D__NO_CTYPE
__isoc23_strtol:glibc's name for strtol
_Znwm:new and delete
_ZdlPvm:new and delete
_ZSt20__throw_length_errorPKc:can throw an exception
_ZSt21__glibcxx_assert_failPKciS0_S0_:build again with: -U_GLIBCXX_ASSERTIONS
_gfortran_st_write:Fortran's I/O
__nv_sin:libdevice
END
object new.o T:_Znwm
ar qcS lib/libstdc++.a new.o
try nvptx-ld <(region _Znwm) -Llib
has 'a library that has it is the better cure' "$err" 'build again with: -foffload-options=nvptx-none=-lstdc++'
lacks 'and the only one given' "$err" 'new and delete'
fails 'without offloading' 1 'unresolved symbol helper' nvptx-ld <(module U:helper T:main:helper)
lacks 'no pragma is blamed' "$err" 'declare target'

{ module U:__stack_chk_fail && echo '.entry k { .reg .u64 %r; ld.global.u64 %r, [__stack_chk_guard]; }'; } >protected.o
object guard.o T:__stack_chk_fail D:__stack_chk_guard
fails 'a stack protector is an error though a library has its symbols' 1 'build again with: -fno-stack-protector' \
  nvptx-ld protected.o guard.o

export COLLECT_GCC=/usr/bin/x86_64-linux-gnu-accel-nvptx-none-gcc-12
for flag in -t -Map=-; do
  fails "under GCC's offloading, $flag keeps off standard output" 0 m.o nvptx-none-ld $flag m.o
done
nvptx-none-ld --merge m.o
is 'and a merged module has the NUL that mkoffload needs' "$(tail -c 1 a.out | od -An -tx1)" ' 00'
finish
