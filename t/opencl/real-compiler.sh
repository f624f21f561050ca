# shellcheck shell=bash
# Sourced after t/lib.sh, whose `try` sets $status, $out and $err.
# shellcheck disable=SC2154

# check_compiler NAME OPTION...: what every real compiler has to do. The options choose it.
check_compiler() {
  local name=$1 clcc=(nvptx-clcc "${@:2}") store='__kernel void k(__global int *a) { *a = VALUE; }' option
  mkdir -p "$name/my src" "$name/my headers"
  cd "$name" || return

  try "${clcc[@]}" <"$T/opencl/kernels.cl"
  is "$name: compiles a pipe in silence" "$status$err" 0
  has "$name: to 64-bit PTX for sm_52" "$out" '.entry reduce' '.entry natives' '.address_size 64' '.target sm_52'
  is "$name: a register limit reaches every kernel" \
    "$("${clcc[@]}" -cl-nv-maxrregcount=40 "$T/opencl/kernels.cl" | grep -c '^.maxnreg 40')" 2
  has "$name: which nm reads" "$("${clcc[@]}" "$T/opencl/kernels.cl" | nvptx-as --no-verify | nvptx-nm)" ' reduce'

  try "${clcc[@]}" -cl-nv-arch sm_75 -m32 -cl-nv-maxrregcount=24 -g '-DVALUE=1200 + 34' <<<"$store"
  has "$name: target, address size, registers, lines and a macro" "$out" \
    '.target sm_75' '.address_size 32' '.maxnreg 24' '.loc' 1234
  try "${clcc[@]}" --flags '-DVALUE=1 -U VALUE -D "VALUE=sizeof \"a b\" * 1111"' <<<"$store"
  has "$name: a macro with quotes and spaces" "$out" 4444
  for option in -cl-std -cl-nv-cstd; do
    has "$name: $option" "$("${clcc[@]}" $option=CL1.1 -DVALUE=__OPENCL_C_VERSION__*7 <<<"$store")" 770
  done
  mapfile -t option < <(nvptx-clcc --help | grep -oE '^  -cl-[a-z0-9-]+( {2}|$)' | grep -v -- -nv- | tr -d ' ')
  ok "$name: all ${#option[@]} standard switches" "${clcc[@]}" "${option[@]}" -DVALUE=1 <<<"$store"

  echo '#define VALUE 1111' >value.h
  echo '#define VALUE (2000 + MORE)' >'my src/value.h'
  echo '#define MORE 345' >'my headers/more.h'
  printf '\xef\xbb\xbf#include "value.h"\r\n#include <more.h>\r\n%s' "$store" >'my src/é.cl'
  has "$name: headers beside the source and under -I; a BOM, CRLF, no last newline" \
    "$("${clcc[@]}" -I 'my headers' 'my src/é.cl')" 2345
  has "$name: a pipe finds headers in this folder" "$(echo "#include \"value.h\"
$store" | "${clcc[@]}")" 1111

  echo 'int twice(int x) { return 2 * x; }' >first.cl
  printf '\n%s\n' "$store" >second.cl
  has "$name: several inputs are one program" "$("${clcc[@]}" '-DVALUE=twice(617)' first.cl second.cl)" 1234
  fails "$name: an error has the user's file and line" 1 'second.cl:2:' "${clcc[@]}" first.cl second.cl -o bad.ptx
  is "$name: first of all" "${err%%:*}" second.cl
  ok "$name: and there is no output" test ! -e bad.ptx
  fails "$name: or the line of the pipe" 1 '<stdin>:2:' "${clcc[@]}" -DOTHER first.cl - -o - <second.cl

  try "${clcc[@]}" -DVALUE=1/0 second.cl
  has "$name: a warning does not stop it" "$status $err" '0 second.cl:2:' warning
  try "${clcc[@]}" -w -Werror -DVALUE=1/0 second.cl
  is "$name: -w" "$status$err" 0
  fails "$name: -Werror" 1 'compilation failed' "${clcc[@]}" -Werror -DVALUE=1/0 second.cl
  fails "$name: a target that it lacks" 1 _999 "${clcc[@]}" -cl-nv-arch sm_999 first.cl
  cd ..
}
