#!/bin/bash
# The symbol listing.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

brief() {
  nvptx-nm "$@" | sed 's/^[0 ]* //' | paste -sd ,
}

object a.o T:text d:data U:undefined W:_Z4weaki w:maybe V:vague D:Data t:static
object b.o U:text d:data T:_Z4weaki
ar qcS lib.a a.o b.o

is 'letters and columns' "$(nvptx-nm a.o)" '0000000000000000 D Data
0000000000000000 W _Z4weaki
0000000000000000 d data
                 w maybe
0000000000000000 t static
0000000000000000 T text
                 U undefined
0000000000000000 V vague'
is 'global symbols merge across modules, and local ones do not' "$(cat a.o b.o | brief)" \
  'D Data,T _Z4weaki,d data,d data,w maybe,t static,T text,U undefined,V vague'
is '-n' "$(brief -n b.o)" 'U text,T _Z4weaki,d data'
is '-p' "$(brief --no-sort b.o)" 'U text,d data,T _Z4weaki'
is '-r' "$(brief -r -B -f bsd --quiet b.o)" 'U text,d data,T _Z4weaki'
is '-gC' "$(brief -gC b.o)" 'T weak(int),U text'
is '-u' "$(brief -u a.o)" 'w maybe,U undefined'
is '--defined-only' "$(brief --defined-only b.o)" 'T _Z4weaki,d data'
is 'several files' "$(nvptx-nm -u a.o b.o | tr -s ' ')" $'\na.o:\n w maybe\n U undefined\n\nb.o:\n U text'
is 'an archive, by member' "$(nvptx-nm -u lib.a)" "$(nvptx-nm -u a.o b.o)"
is '-A' "$(nvptx-nm -Au b.o lib.a | tr -s ' ' | sed -n '1p;$p')" $'b.o: U text\nlib.a:b.o: U text'
is '-P' "$(nvptx-nm -P b.o)" $'_Z4weaki T 0 20\ndata d 0 15\ntext U         '
is '-PA' "$(nvptx-nm -PAu lib.a | tail -n 1)" 'lib.a[b.o]: text U         '
is '-S' "$(nvptx-nm -S b.o | tail -n 2)" $'0000000000000000 0000000000000015 d data\n                 U text'
cp b.o a.out
is "GCC's nm reads a.out" "$(nvptx-none-nm)" "$(nvptx-nm <b.o)"
fails 'nothing is printed when a file is missing' 1 'cannot read none.o' nvptx-nm a.o none.o

json() {
  nvptx-nm --json "${@:2}" | perl -MJSON::PP -0777 -ne 'print JSON::PP->new->canonical->ascii->encode(decode_json($_)->['"$1"'])'
}
is '--json' "$(json 0 --defined-only lib.a -r -g)" \
  '{"defined":true,"demangled":null,"file":"lib.a","global":true,"kind":"variable","member":"a.o","name":"vague","size":28,"type":"V","weak":true}'
is 'of nothing' "$(preamble | nvptx-nm --json)" $'[\n]'
{ preamble && printf '// BEGIN GLOBAL VAR DECL: a\033"\302\233\377\n.extern .global .u8 a;\n'; } >odd.o
has 'control characters reach JSON escaped' "$(nvptx-nm --json odd.o)" '"a\u001b\"\u009b'
has 'and the terminal' "$(nvptx-nm odd.o)" 'U a\u{1b}"\u{9b}'

if locale -a | grep -qix 'en_US\.utf-\?8'; then
  is 'names sort by LC_COLLATE' "$(LC_ALL=en_US.UTF-8 brief --defined-only a.o)" 'd data,D Data,t static,T text,V vague,W _Z4weaki'
else
  skip 'needs the en_US.UTF-8 locale'
fi

object openmp.o T:small K:region:small,small U:needed
is "nvptx-nm lists OpenMP's kernels, which have no marker" "$(nvptx-nm -p openmp.o | cut -c 18- | paste -sd ,)" 'T small,T region,U needed'
lacks 'nvptx-none-nm does not, like nvptx-tools' "$(nvptx-none-nm openmp.o)" region
is 'unless asked' "$(nvptx-none-nm --all-kernels openmp.o)" "$(nvptx-nm openmp.o)"
is '--size-sort' "$(nvptx-nm --size-sort openmp.o)" $'000000000000001d T small\n000000000000003f T region'
is 'with -S and -r' "$(nvptx-nm --size-sort -Sr openmp.o | head -n 1)" '0000000000000000 000000000000003f T region'
is '-h and -V' "$(nvptx-nm -h; nvptx-nm -V)" "$(nvptx-nm --help; nvptx-nm --version)"
finish
