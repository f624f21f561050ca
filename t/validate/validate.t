#!/bin/bash
# What ptxas refuses is refused at load, even in a function that never runs, and the rest is loaded.
. "$(dirname "$0")/../lib.sh"
. "$T/validate/lib.sh"
export NVPTX_RUN_DEVICE=cpu

loads() {
  if [ -z "$2" ]; then ok "$1" nvptx-launch module.ptx k; else fails "$1" 1 "$2" nvptx-launch module.ptx k; fi
}
each_module loads

module() { printf '.version 7.8\n.target sm_75\n.address_size 64\n%s\n' "$1" >module.ptx; }
module $'.func f {\nadd.u32;\nret;\nsub.u32;\n}\n.visible .entry k { ret; }'
try nvptx-launch module.ptx k
has 'every mistake is listed, with its line and its function' "$err" "module.ptx:5: 'add.u32'" "module.ptx:7: 'sub.u32'" 'in function f'

# reads CODE: a kernel that leaves an address in %c, reads %v there and prints it.
reads() {
  module ".const .u32 five = 5; .global .u64 own = five, generic_one = generic(five);
    .visible .entry k (.param .u64 out) { .reg .u32 %v, %n; .reg .u64 %a, %c; ld.param.u64 %a, [out];
    $1; st.global.u32 [%a], %v; }"
  nvptx-launch module.ptx k out:u32:1
}
for code in 'mov.u64 %c, five; ld.const.u32 %v, [%c]' 'mov.u32 %n, five; ld.const.u32 %v, [%n]' \
  'mov.u64 %c, five; cvta.const.u64 %c, %c; ld.u32 %v, [%c]' \
  'cvta.const.u64 %c, five; cvta.to.const.u64 %c, %c; ld.const.u32 %v, [%c]' \
  'ld.global.u64 %c, [own]; ld.const.u32 %v, [%c]' 'ld.global.u64 %c, [generic_one]; ld.u32 %v, [%c]'; do
  is "$code" "$(reads "$code")" 5
done
fails "a constant's address is no generic one" 1 'illegal address' reads 'mov.u64 %c, five; ld.u32 %v, [%c]'
fails 'nor is a generic one that of a constant' 1 'past the end of constant memory' reads 'cvta.const.u64 %c, five; ld.const.u32 %v, [%c]'
fails 'and ld.const cannot read global memory' 1 'past the end of constant memory' reads 'ld.const.u32 %v, [%a]'

long=$(printf 'x%.0s' {1..200})
module ".visible .entry _ZN3cub6reduceI200${long}EEvv { .reg .u64 %a; mov.u64 %a, 0; st.u32 [%a], 0; }"
try nvptx-launch --check-log=log module.ptx "_ZN3cub6reduceI200${long}EEvv"
has 'a long name is short in a message' "$err" 'in kernel cub::reduce<...>(), block' '#0 cub::reduce<...>() ('
lacks 'everywhere' "$err" "$long"
has 'and whole in the log' "$(<log)" "cub::reduce<$long>"
finish
