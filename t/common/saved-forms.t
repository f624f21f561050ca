#!/bin/bash
# A file as people save it gives the same symbols and the same program as the clean one.
. "$(dirname "$0")/../lib.sh"

crlf() { sed 's/$/\r/'; }
byte_order_mark() { printf '\357\273\277' && cat; }
no_last_newline() { head -c -1; }
windows() { crlf | byte_order_mark | head -c -2; }
last_line_comment() { cat && printf '// the end'; }
accents() { sed 's|^// END PREAMBLE|&\n// größe \xe9\n.file 9 "r\xe9sum\xc3\xa9.c"|'; }

outcome() {
  nvptx-nm "$1" || return
  nvptx-run --device=cpu "$1" you 2>&1
  echo "status $?"
}

for name in start hello; do nvptx-as --no-verify "$T/demo/$name.s" -o "$name.o"; done
nvptx-ld start.o hello.o >clean
expected=$(outcome clean)
has 'the clean program runs' "$expected" 'T main' 'hello, you' 'status 1'

for form in crlf byte_order_mark no_last_newline windows last_line_comment accents; do
  for name in start hello; do
    "$form" <"$T/demo/$name.s" >"$form-é-$name.s"
    "$form" <"$name.o" >"$form-é-$name.o"
  done
  cat "$form"-*.s | nvptx-as --no-verify | nvptx-ld >assembled
  is "$form: sources" "$(outcome assembled)" "$expected"
  nvptx-ld "$form"-*.o >named
  is "$form: objects" "$(outcome named)" "$expected"
  ok "$form: a stream of them" cmp named <(cat "$form"-*.o | nvptx-ld)
  ar qcS "$form.a" "$form-é-hello.o"
  is "$form: an archive after an object" "$(cat "$form-é-start.o" "$form.a" | nvptx-ld -o mixed; outcome mixed)" "$expected"
done
fails 'UTF-16 is named' 1 'this is UTF-16 text' nvptx-as < <(printf '\377\376.\0v\0')

cat "$T"/demo/{start,hello}.s | nvptx-as --no-verify | nvptx-ld >whole.image
for end in '\n' '\r\n'; do
  { cat whole.image && printf '%b' "$end"; } >saved.image
  ok "an image with $end added links to the same" cmp whole.image <(nvptx-ld saved.image)
  is 'and runs the same' "$(nvptx-run --device=cpu saved.image 2>&1)" "$(nvptx-run --device=cpu whole.image 2>&1)"
done
finish
