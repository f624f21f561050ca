#!/bin/bash
# vprintf's conversions and its result.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../cpu/programs.sh
. "$T/cpu/programs.sh"
export NVPTX_RUN_DEVICE=cpu

# prints FORMAT EXPECTED [TYPE:VALUE...]: EXPECTED ends with the result, in hexadecimal.
prints() {
  local argument stores='' offset=0 size
  for argument in "${@:3}"; do
    size=${argument%%:*} size=$((${size:1} / 8))
    offset=$(((offset + size - 1) / size * size))
    stores+="st.local.${argument%%:*} [buffer+$offset], ${argument#*:}; "
    offset=$((offset + size))
  done
  with_test ".local .align 8 .b8 buffer[256]; cvta.global.u64 %v, word; $stores
    cvta.global.u64 %a, format; cvta.local.u64 %b, buffer; call (%r), vprintf, (%a, %b);
    cvt.u64.u32 %v, %r; call show, (%v);" \
    "$(c_string format "$1 ") $(c_string word hello) $vprintf" >image
  try nvptx-run image
  [ -z "$2" ] || is "$1" "$out$err" "$2"
}
vprintf='.extern .func (.param .b32 n) vprintf (.param .b64 f, .param .b64 a);'

prints 'plain 100%%' 'plain 100% 0'
prints '%d %ld %i %u' '-1 -2 3 4294967295 4' s32:-1 s64:-2 s32:3 s32:-1
prints '%hd %hu %hhd %llx %zu' '-1 65535 9 ffffffffffffffff 5 5' s32:65535 s32:-1 s32:4105 s64:-1 s64:5
prints '[%5d] [%-5d] [%05d] [%+d] [% d] [%.3d]' '[   42] [42   ] [-0042] [+42] [ 42] [042] 6' \
  s32:42 s32:42 s32:-42 s32:42 s32:42 s32:42
prints '%#x %#X %#o' '0xff 0XFF 010 3' s32:255 s32:255 s32:8
prints '[%*d] [%*d] [%.*f]' '[  1] [2  ] [0.12] 6' s32:3 s32:1 s32:-3 s32:2 s32:2 f64:0.125
prints '%c%f' 'x1.500000 2' s32:120 f64:1.5
prints '%e %G %a %g' '1.000000e+100 1E-10 0x1.8p+0 100000 4' f64:1e100 f64:1e-10 f64:1.5 f64:1e5
prints '%f %F' '-inf NAN 2' f64:0dfff0000000000000 f64:0d7ff8000000000000
prints '[%s] [%7s] [%-7.2s] [%s]' '[hello] [  hello] [he     ] [(null)] 4' u64:%v u64:%v u64:%v u64:0
prints '%p %p' '0x1234 (nil) 2' u64:0x1234 u64:0
prints '%n %y %d' '%n %y 1 1' s32:1

# OpenCL's vectors, which are aligned to their whole size. One of three takes the room of four.
prints '%v4hld' '1,-2,3,4 1' s32:1 s32:-2 s32:3 s32:4
prints '%v2hhx %v2hd' 'ff,7 -1,2 2' u8:255 u8:7 u16:0 s16:-1 s16:2
prints '%d [%4.1v2hlf]' '1 [ 1.5,-2.0] 2' s32:1 s32:9 f32:1.5 f32:-2.0
prints '%v3lu %d' '1,2,3 5 2' u64:1 u64:2 u64:3 u64:4 s32:5
prints '%v2lg' '0.5,1e+100 1' f64:0.5 f64:1e100

ones=()
for _ in {1..33}; do ones+=(s32:1); done
prints "$(printf '%%d%.0s' {1..33})" "$(printf '1%.0s' {1..32})%d 20" "${ones[@]}"

prints '%s' '' u64:0x123456
has "a wild string is a fault" "$status $err" "127 " "address 0x123456" "#0 vprintf"
prints '%999999999999d' '' s32:1
has "too wide a field is refused" "$status $err" "127 " "the limit is 1048576"

with_test 'call (%r), vprintf, (0, 0); cvt.s64.s32 %v, %r; call show, (%v);' "$vprintf" >image
is "a null format gives -1" "$(nvptx-run image)" ffffffffffffffff
finish
