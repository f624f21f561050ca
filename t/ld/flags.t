#!/bin/bash
# The linker takes what build systems pass to any linker, and reports what it did.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

object 'my main.o' U:f T:main:f
object f.o T:f
ar qcS libf.a f.o
nvptx-ld 'my main.o' libf.a >expected

ok 'flags that mean nothing for PTX' cmp expected <(
  nvptx-ld --start-group 'my main.o' '-(' -L. -lf '-)' --end-group --as-needed -z now -zrelro -rpath /x -rpath=/y \
    -static --build-id --build-id=sha1 -O1 -O 2 --hash-style=gnu -Bstatic -s --eh-frame-hdr
)
for flag in -shared -r --frobnicate -soname -e; do
  fails "$flag is an error" 1 "unrecognized option '$flag'"$'\nUsage: nvptx-ld ' nvptx-ld f.o "$flag"
done

printf '\357\273\277"my main.o"\r\n@inner' >outer
echo "--output 'the image' -L. -lf" >inner
nvptx-ld @outer
ok 'response files nest and quote' cmp expected 'the image'
echo '@loop @loop' >loop
fails 'but not for ever' 1 'the limit is 64 levels' nvptx-ld @loop
fails 'a missing one' 1 'cannot read none' nvptx-ld @none
fails 'one is not overwritten' 1 'is also the input inner' nvptx-ld @outer -o inner

is '-t' "$(nvptx-ld -t 'my main.o' libf.a -o out)" $'my main.o\nlibf.a(f.o)'
ok '-t keeps out of a piped image' cmp expected <(nvptx-ld -t 'my main.o' libf.a 2>/dev/null)
nvptx-ld 'my main.o' libf.a -Map map -o out
is '-Map' "$(tail -n +2 map | sed 's/^ *//')" "$(wc -c <'my main.o')	my main.o	always linked
$(wc -c <f.o)	libf.a(f.o)	f, referenced by my main.o
$(wc -c <out)	total	2 modules, each with its NUL"
fails 'the map cannot replace the image' 1 'the same place' nvptx-ld f.o -Map=out -o out
has '-v' "$(nvptx-ld -v 'my main.o' libf.a -o out 2>&1)" 'reading libf.a' 'libf.a(f.o)'
fails 'by whatever name' 1 'the same place' nvptx-ld f.o -Map ./new -o new
fails 'nor mix with it' 1 'the same place' nvptx-ld f.o -Map /dev/stdout
is 'if one cannot be written, neither appears' \
  "$({ nvptx-ld f.o -Map new -o none/x; nvptx-ld f.o -Map none/x -o new; find . -name new; } 2>&1 | cut -d : -f 2)" \
  $' cannot write none/x\n cannot write none/x'
is 'one dash will do for a long flag' "$(nvptx-ld -start-group -undefined=f libf.a -end-group | definitions)" f

is '-V' "$(nvptx-ld -V)" "$(nvptx-ld --version)"
fails "-h is GNU ld's -soname, so it is no call for help" 1 "unrecognized option '-h'" nvptx-ld -h libx.so

# With this many, the folders are listed once and no longer tried in turn.
mkdir many many/{1..300}
object early.o T:early
object late.o T:late
ar qcS many/299/libx.a early.o
ar qcS many/300/libx.a late.o
mkdir many/1/libx.a
for number in {1..20}; do ar qcS "many/300/lib$number.a" late.o; done
is 'many -L with many -l find the same files' "$(nvptx-ld -u early -t /dev/stdin -Lmany/{0..300} -l{1..20} -lx -o image <late.o)" \
  $'/dev/stdin\nmany/299/libx.a(early.o)'
try nvptx-ld late.o -Lmany/{1..300} -lno{1..20}
is 'and name the folders once' "$(wc -l <<<"$err")" 320
finish
