#!/bin/bash
# The CPU device links modules as the driver does, and refuses what it refuses.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
export NVPTX_RUN_DEVICE=cpu

# image BODY DECLARATIONS MODULE...
image() {
  local text
  with_test "$1" "$2" >image
  for text in "${@:3}"; do module "$text" >>image; done
}
refuses() {
  image "${@:3}"
  fails "$1" 127 "$2" nvptx-run image
}
gives() {
  image "${@:3}"
  try nvptx-run image
  is "$1" "$status $out$err" "0 $2"
}
shows() {
  echo ".extern .func show (.reg .b64 %v); $1 .func f { call show, ($2); }"
}
read_x='ld.global.u32 %v, [x]; call show, (%v);'

gives "a strong function beats weak ones" 2 'call f;' '.extern .func f;' \
  "$(shows .weak 1)" "$(shows .visible 2)" "$(shows .weak 3)"
gives "the first weak function wins" 1 'call f;' '.extern .func f;' "$(shows .weak 1)" "$(shows .weak 3)"
gives "a weak variable gives way, in its own module too" 2 "$read_x" '.weak .global .u32 x = 1;' \
  '.visible .global .u32 x = 2;'
gives "a local name hides a global one" 1 "$read_x" '.global .u32 x = 1;' '.visible .global .u32 x = 2;'
gives "the largest common variable wins" 0 'ld.global.u32 %v, [x+39996]; call show, (%v);' \
  '.common .global .u32 x[1];' '.common .global .u32 x[10000];'
gives "an unsized array matches any size" 2 "$read_x" '.extern .global .u32 x[];' '.visible .global .u32 x[3] = {2};'
gives "signedness does not count" "" 'call f, (%r);' '.extern .func f (.param .s32 a);' '.visible .func f (.param .b32 a) {}'
gives "a declaration that nothing uses may be undefined or wrong" "" '' \
  '.extern .func f; .extern .func g; .extern .global .u32 x;' '.visible .func g (.param .b32 a) {}'
gives "so may a function that only dead code calls" "" '' '.extern .func f; .visible .func dead { call f; }'

refuses "an undefined function, before anything runs" "unresolved symbol f" 'call show, (1); call f;' '.extern .func f;'
refuses "an undefined function in an initializer" "unresolved symbol f" '' '.extern .func f; .global .u64 p = f;'
refuses "an undefined function whose address dead code takes" "unresolved symbol f" '' \
  '.extern .func f; .visible .func dead { .reg .b64 %a; mov.u64 %a, f; }'
refuses "an undefined variable" "unresolved symbol x" "$read_x" '.extern .global .u32 x;'
refuses "a local function of another module" "unresolved symbol f" 'call f;' '.extern .func f;' '.func f {}'
refuses "two strong functions" "multiple definitions of 'f'" '' '.visible .func f {}' '.visible .func f {}'
refuses "two definitions in a module" "'x' is defined twice" '' '.global .u32 x; .global .u32 x;'
for other in '(.param .b64 a)' '(.param .f32 a)' '(.param .align 4 .b8 a[4])' '(.param .b32 a, .param .b32 b)' ''; do
  refuses "(.param .b32 a) against '$other'" "prototype doesn't match for f" 'call f, (%r);' \
    '.extern .func f (.param .b32 a);' ".visible .func f $other {}"
done
refuses "a weak function of another type" "prototype doesn't match for f" '' '.weak .func f {}' \
  '.visible .func f (.param .b32 a) {}'
# libstdc++'s tables of virtual functions have such declarations.
table='.extern .func f; .global .u64 p = f;'
gives "a wrong prototype for an address alone, after the definition" "" '' '.visible .func f (.param .b32 a) {}' "$table"
refuses "and before it" "prototype doesn't match for f" '' "$table" '.visible .func f (.param .b32 a) {}'
refuses "a result against none" "prototype doesn't match for f" 'call f;' '.extern .func f;' '.visible .func (.param .b32 r) f {}'
refuses "another size" "size doesn't match for x" '' '.extern .global .u32 x[2];' '.visible .global .u32 x[3];'
refuses "another space" "memory space doesn't match for x" '' '.extern .global .u32 x;' '.visible .const .u32 x;'
refuses "an alias of nothing" "'g' is not a function that this module defines" '' '.func f; .alias f, g;'

module '.visible .func __main {}' >image
fails "a function is no kernel" 127 "could not find kernel __main" nvptx-run image
printf '.version 6.0\n.target sm_50\n.address_size 32\n.entry __main {}\n' >image
fails "32-bit addresses" 127 "32-bit addresses" nvptx-run image
{ with_test 'call show, (7);' && printf '.version 6.3.target sm_35.file 1 "table".global .u64 table;'; } >image
is "a module without an address size takes that of the others" "$(nvptx-run image)" 7
finish
