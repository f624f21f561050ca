#!/bin/bash
# nvptx-clcc knows a program's headers: it never writes over one, and -MD lists them for make.
. "$(dirname "$0")/../lib.sh"
need_commands cc make

cc -shared -fPIC -o libnvidia-nvvm.so.4 "$T/opencl/libnvidia-nvvm.c" || exit
export LD_LIBRARY_PATH=$PWD
mkdir src 'my headers'
printf '\xef\xbb\xbf#include "near.h"\r\n # /* far */ include <far.h>\r\n#include CHOSEN\r\n#if 0\r\n#include "gone.h"\r\n#endif' >src/k.cl
echo '#include "near.h"' >src/near.h
printf '#define CHOSEN "chosen.h"\n#include "deep$.h"\n' >'my headers/far.h'
echo deep >'my headers/deep$.h'
echo chosen >src/chosen.h
clcc=(nvptx-clcc -I 'my headers' src/k.cl)

for header in src/near.h 'my headers/far.h' 'my headers/deep$.h' src/chosen.h; do
  fails "-o $header" 1 "is also the input $header" "${clcc[@]}" -o "$header"
done
fails '-MF too' 1 'is also the input src/near.h' "${clcc[@]}" -o k.ptx -MD -MF src/near.h
fails 'a header of standard input' 1 'is also the input' nvptx-clcc -o src/near.h <<<'#include "src/near.h"'
fails 'one that -D names' 1 'is also the input' nvptx-clcc '-DH="src/chosen.h"' -o src/chosen.h <<<'#include H'
computed=$'#define STRING(x) #x\n#include STRING(src/chosen.h)'
fails 'one that only a preprocessor could name' 1 'may be the header of <stdin>:2' nvptx-clcc -o src/chosen.h <<<"$computed"
is 'all are whole' "$(cat src/{near,chosen}.h 'my headers/deep$.h')" $'#include "near.h"\nchosen\ndeep'
try nvptx-clcc -MD -o computed.ptx <<<"$computed"
has '-MD warns of such a one' "$status $err" '0 ' '<stdin>:2: -MD cannot tell'
ok 'which does not keep old PTX from being replaced' nvptx-clcc -o computed.ptx <<<"$computed"

"${clcc[@]}" -MD -o k.ptx
# shellcheck disable=SC2016
is '-MD' "$(cat k.d)" 'k.ptx: src/k.cl src/near.h my\ headers/far.h my\ headers/deep$$.h src/chosen.h'
is '-MF, -MT and -MP' "$(nvptx-clcc -MMD -MF - -MT a -MT b -MP -o k.ptx <<<'#include "src/chosen.h"')" \
  $'a b: src/chosen.h\nsrc/chosen.h:'
fails 'a rule needs a target' 1 '-MD needs -o' "${clcc[@]}" -MD
fails 'and a file of its own' 1 'the same place' "${clcc[@]}" -MD -o k.d
fails '-MF is not dropped' 1 'need -MD' "${clcc[@]}" -MF other.d
STANDIN_DO=crash try "${clcc[@]}" -MD -o failed.ptx
is 'a failure leaves neither file' "$status $(find . -name 'failed.*')" '1 '

printf 'k.ptx: ; nvptx-clcc -I "my headers" -c -O2 -MD -MP src/k.cl -o $@\n-include k.d\n' >Makefile
touch -d yesterday src/* 'my headers'/*
ok 'make reads the rule' make -q
touch -d tomorrow 'my headers/deep$.h'
try make -q
is 'and sees that a header has changed' "$status" 1
finish
