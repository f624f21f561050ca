#!/bin/bash
# Input that is cut short or damaged is an error that names the place, never a wrong result.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

object a.o U:g T:f:g
object g.o T:g
ar qcS lib.a g.o a.o

for tool in ld nm; do
  head -n -2 a.o >cut.o
  fails "$tool: a cut object" 1 "cut.o:9: unfinished function 'f'" "nvptx-$tool" cut.o
  fails "$tool: in a stream" 1 "<stdin>[1]:9: unfinished function 'f'" "nvptx-$tool" < <(cat cut.o g.o)
  fails "$tool: at the end of an image" 1 "[2]:9: unfinished function 'f'" "nvptx-$tool" < <(nvptx-ld g.o a.o | head -c -4)
  head -n 8 a.o >marker.o
  fails "$tool: cut after a marker" 1 'marker.o:8: the module is cut short after the marker of f' "nvptx-$tool" marker.o
  fails "$tool: cut in a marker" 1 ':8: unfinished marker line' "nvptx-$tool" < <(head -c -1 marker.o)
  fails "$tool: cut before a marker's name" 1 ':8: unfinished marker line' "nvptx-$tool" < <(head -c -6 marker.o)
  fails "$tool: cut in a target" 1 'cut short in its preamble' "nvptx-$tool" < <(head -n 3 a.o | head -c -4)
  fails "$tool: junk before a module" 1 "<stdin>:1: expected a directive" "nvptx-$tool" < <(echo junk && cat g.o)
  fails "$tool: junk after one" 1 "<stdin>:11: expected a directive" "nvptx-$tool" < <(cat g.o && echo 'int f() {}')
  fails "$tool: lone CRs" 1 'lines end in a lone CR' "nvptx-$tool" < <(tr '\n' '\r' <g.o)
  fails "$tool: an empty pipe with a name" 1 'the input is empty' "nvptx-$tool" g.o <(:)
  fails "$tool: cut in a preamble" 1 'missing .target directive' "nvptx-$tool" < <(head -n 2 a.o)
  fails "$tool: an archive cut in a member" 1 'cut short in its member a.o' "nvptx-$tool" < <(head -c -9 lib.a)
  fails "$tool: cut in a header" 1 'cut short or damaged at byte 8' "nvptx-$tool" < <(head -c 40 lib.a)
  fails "$tool: a wrong size in a header" 1 'archive' "nvptx-$tool" < <(sed -E '2s/[0-9]+ +(.)$/9x        \1/' lib.a)
  fails "$tool: text that is not PTX" 1 "<stdin>:1: expected a directive" "nvptx-$tool" <<<'int main() {}'
  fails "$tool: a zeroed file" 1 'NUL bytes in a row' "nvptx-$tool" < <(head -c 1000000 /dev/zero)
  fails "$tool: a zeroed block" 1 'unfinished function' "nvptx-$tool" < <(sed 's/call g/\x00\x00\x00\x00/' a.o)
  fails "$tool: a folder" 1 'cannot read .: Is a directory' "nvptx-$tool" .
done
ar qcS libcut.a cut.o
fails 'a member that was cut before it was archived' 1 "libcut.a(cut.o):9: unfinished" nvptx-ld g.o -u f libcut.a
ar qcS nested.a lib.a
fails 'an archive in an archive' 1 'nested.a(lib.a):1: an archive inside an archive' nvptx-ld nested.a
ar qcST thin-nested.a lib.a
fails 'or in a thin one' 1 'an archive inside a thin archive' nvptx-ld thin-nested.a
ar qcST self.a g.o && cp self.a g.o
fails 'a thin archive that holds itself' 1 'an archive inside an archive' nvptx-ld self.a
finish
