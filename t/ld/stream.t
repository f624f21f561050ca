#!/bin/bash
# Objects, archives of every kind and images link the same when named and when concatenated.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

long=a-member-with-a-very-long-name.o
object a.o U:f T:main
object b.o U:g T:b
object f.o T:f
object "$long" T:g
object spare.o T:spare_odd
ar qcS gnu.a spare.o f.o "$long"
nvptx-ld a.o b.o gnu.a >expected

same() {
  ok "$1" cmp expected <("${@:2}")
}
piped() {
  cat "$@" | nvptx-ld
}

same 'a pipe' piped a.o b.o gnu.a
same 'an archive between objects' piped a.o gnu.a b.o
printf '!<arch>\n' >empty.a
same 'archives side by side, and an empty one' piped empty.a gnu.a gnu.a a.o empty.a b.o empty.a
cat a.o b.o gnu.a >stream
same 'a redirected file' nvptx-ld <stream
same '- among named files' nvptx-ld a.o - gnu.a <b.o
same 'an image' nvptx-ld expected
nvptx-ld a.o --warn-unresolved-symbols 2>/dev/null >partial
same 'an image in a stream' piped partial b.o gnu.a

# bsd_member FILE: the name follows the header, unpadded.
bsd_member() {
  local size=$((${#1} + $(wc -c <"$1")))
  printf '%-16s%-12s%-6s%-6s%-8s%-10s`\n%s' "#1/${#1}" 0 0 0 644 "$size" "$1"
  cat "$1"
  ((size % 2 == 0)) || echo
}
{ printf '!<arch>\n' && bsd_member spare.o && bsd_member f.o && bsd_member "$long"; } >bsd.a
same 'a BSD archive' nvptx-ld a.o b.o bsd.a
same 'in a stream' piped a.o bsd.a b.o
has 'with its long names' "$(nvptx-nm bsd.a)" "$long:"

mkdir lib
ar qcST lib/thin.a spare.o f.o "$long"
same 'a thin archive, whose members are found from its folder' nvptx-ld a.o b.o lib/thin.a
ar qcST thin.a f.o "$long"
same 'in a stream' piped a.o thin.a b.o
fails 'a thin member is not overwritten' 1 'is also the input' nvptx-ld a.o thin.a -o f.o
ar qcS images.a expected
is 'an image as a member' "$(nvptx-ld b.o images.a | definitions)" 'b g'
rm f.o
fails 'a thin member that has vanished' 1 "it is the thin archive's member thin.a(f.o)" nvptx-ld a.o thin.a

printf '//\n// Another compiler\n//\n\n.version 7.0\n.target sm_75\n.address_size 64\n.visible .func f { ret; }\n\n' >other.o
preamble >bare.o
ok 'a module without markers starts at its comments' \
  cmp <(nvptx-ld bare.o other.o a.o other.o -z muldefs) <(cat bare.o other.o a.o other.o | nvptx-ld -z muldefs)
{ module T:f && printf '/*\n.version 1.0\n// BEGIN GLOBAL VAR DEF: no\n*/\n.file 1 "/* .version 2" // .version 3\n'; } >tricky.o
is 'comments and strings start no module' "$(nvptx-ld <tricky.o | tr -dc '\0' | wc -c) $(nvptx-nm -P tricky.o | wc -l)" '1 1'

fails 'the stage after a failed one says so' 1 '<stdin>: the input is empty' nvptx-ld < <(:)
fails 'nm too' 1 '<stdin>: the input is empty' nvptx-nm < <(:)
finish
