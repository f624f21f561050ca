#!/bin/bash
# The assembler's verification: which architecture it uses, and what it makes of a failure.
. "$(dirname "$0")/../lib.sh"
. "$T/verify/lib.sh"

ptx >good.s
silent 'good PTX passes' nvptx-as good.s -o good.o
is 'at the cost of one run' "$(calls)" '-c -o /dev/null /dev/stdin --gpu-name sm_75 -O0'
ptx 'debug, sm_80' >list.s
silent 'a list after .target' nvptx-as --verify list.s -o x.o
has 'gives its architecture' "$(calls)" '--gpu-name sm_80'
nvptx-as -m sm_90 -Xptxas -O2 -Xptxas=--warn-on-spills good.s >x.o
is '-m and -Xptxas reach ptxas' "$(calls)" '-c -o /dev/null /dev/stdin --gpu-name sm_90 -O2 --warn-on-spills'
fails 'a bad -m' 1 "invalid value 'pascal' for '-m'" nvptx-as -m pascal good.s

nvptx-as --no-verify good.s >x.o
nvptx-none-as good.s >x.o
nvptx-as --verify /dev/null >x.o
is "--no-verify, GCC's as into a pipe and empty input run nothing" "$(calls)" ''
nvptx-none-as good.s -o x.o
has "GCC's as verifies a file" "$(calls)" '--gpu-name sm_75'

for mute in '' 1; do
  export STANDIN_MUTE=$mute
  how=${mute:+, by exit status}
  ptx sm_52 >old.s
  silent "an architecture that was dropped$how" nvptx-as --verify old.s -o x.o
  try nvptx-as -v old.s -o x.o
  has "-v names the stand-in$how" "$err" 'lacks sm_52; verifying for sm_75'
  try nvptx-as -v -m sm_35 list.s -o x.o
  has "it must take the code$how" "$status $err" '0 ' 'lacks sm_35; verifying for sm_80'
  ptx sm_90a 8.0 >specific.s
  try nvptx-as -v -m sm_35 specific.s -o x.o
  has "with its variant$how" "$err" 'verifying for sm_90a'
  ptx sm_52 7.8 WRONG >wrong.s
  fails "and finds faults$how" 1 'wrong.s:6: error: faux' nvptx-as wrong.s
  lacks "without the first refusal$how" "$err" 'architecture inconnue'
done
unset STANDIN_MUTE

uncheckable() {
  ptx "${@:3}" >odd.s
  fails "--verify: $1" 1 'odd.s: not able to verify output: ' nvptx-as --verify odd.s
  has 'with the reason' "$err" "$2"
  silent 'and otherwise as if there were no ptxas' nvptx-as odd.s -o odd.o
}
uncheckable 'a newer target' 'sm_100 is newer than' sm_100 8.5
uncheckable 'a newer version' '.version 9.0 is newer than' sm_52 9.0
STANDIN_ARCHS='sm_90 sm_100' uncheckable 'a missing variant' 'lacks sm_90a, and no other' sm_90a 8.0
uncheckable '32-bit addresses' 'does not take 32-bit addresses' sm_75 7.8 exit 32
STANDIN_32=1 silent 'a ptxas that takes them' nvptx-as --verify odd.s -o x.o
printf '.version 3.1\n.target sm_35\n' >bare.s
silent 'a bare preamble has no addresses' nvptx-as --verify bare.s -o x.o

ptx sm_52 6.9 >never.s
fails 'a version that never was is bad PTX' 1 'ptxas returned 255 exit status' nvptx-as never.s
ptx pascal >word.s
fails 'so is a target that is none' 1 'word.s:2: malformed .target directive' nvptx-as word.s
fails '-m below .target' 1 'cible trop haute' nvptx-as -m sm_75 list.s
fails 'a bad -Xptxas' 1 'option inconnue --unheard-of' nvptx-as -Xptxas --unheard-of good.s

cat >moved.s <<'EOF'
.version 6.3
.target sm_75
.address_size 64
.func f
{

	WRONG;
}
.global .u64 a = generic(b);
.global .u32 b = DOUBTFUL;
.extern .func g;
EOF
fails 'a failure' 1 'moved.s: ptxas returned 255 exit status' nvptx-as moved.s -o moved.o
has 'has the lines of the input' "$err" 'moved.s:7: error' 'moved.s:10: warning'
has 'and no control character' "$err" 'faux \u{1b}[2J'
ok 'and leaves no output' test ! -e moved.o
cat good.s moved.s >two.s
fails 'lines count through a stream' 1 '<stdin>:15: error' nvptx-as <two.s
try nvptx-as <(ptx sm_75 7.8 DOUBTFUL) -o x.o
has 'a warning is shown, and is no failure' "$status $err" '0 ' ':6: warning: douteux'

ptx sm_30 7.8 'UNSYNCED DOUBTFUL' >unsynced.s
is 'a warning that holds only for the stand-in is left out' "$(nvptx-as unsynced.s -o x.o 2>&1)" \
  'nvptx-as: unsynced.s:6: warning: douteux'
for target in sm_70 sm_75; do
  has "but not one that holds for $target" "$(nvptx-as -m $target unsynced.s -o x.o 2>&1)" 'sur sm_70'
done
finish
