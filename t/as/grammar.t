#!/bin/bash
# What ptxas takes, the assembler and the linker take, and ptxas takes what they make of it.
# Each line of t/grammar/statements.txt is a module's text after its preamble, with printf's escapes.
. "$(dirname "$0")/../lib.sh"

has_ptxas() {
  [ -x "$PEERS/cuda12/bin/ptxas" ]
}

ptxas_takes() {
  "$PEERS/cuda12/bin/ptxas" -O0 -c --gpu-name sm_75 "$1" -o out.cubin
}

write() {
  printf '.version 7.8\n.target sm_75\n.address_size 64\n%b\n' "$1" >in.ptx
}

is_taken() {
  nvptx-as --no-verify in.ptx -o object && cmp object <(nvptx-as --no-verify object) &&
    nvptx-ld --warn-unresolved-symbols in.ptx -o image &&
    nvptx-ld --warn-unresolved-symbols --merge in.ptx -o merged || return
  ! has_ptxas || { ptxas_takes in.ptx && ptxas_takes object && ptxas_takes merged; }
}

has_ptxas || skip "needs ptxas in \$PEERS/cuda12 to judge; only our own tools are run"
while IFS= read -r line; do
  write "$line"
  ok "${line//#/\\#}" is_taken
done <"$T/grammar/statements.txt"

# ptxas knows no escapes in a string, but GCC writes \" and we must read that.
for line in '.file 1 "a.c\\"' '.file 1 "a\nb.c"'; do
  write "$line"
  fails "a known exception: $line" 1 'in.ptx:4: the string has no closing quote' nvptx-as --no-verify in.ptx
done
write '.visible .func f ()'
fails 'a definition that has lost its body is no prototype' 1 "in.ptx:4: unfinished function 'f'" nvptx-as --no-verify in.ptx
finish
