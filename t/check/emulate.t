#!/bin/bash
# nvptx-emulate --check: the host's part in a report, and the verdict on a whole script.
. "$(dirname "$0")/../lib.sh"
need_commands cc jq
[ -z "$EMULATOR" ] || skip_all 'needs a compiler for the same processor'

ln -s "$BIN/libnvptx_cuda.so" libcuda.so
cc -g -o wrong "$T/check/driver.c" -L. -lcuda && cc -DCORRECT -o right "$T/check/driver.c" -L. -lcuda || exit
line_of() { grep -nF "/* $1 */" "$T/check/driver.c" | cut -d : -f 1; }

for name in freed copied pinned null readback no_event strided apart download; do
  try nvptx-emulate --check=all --require-launch ./right $name
  is "$name, when correct, is silent" "$status $err" '0 '
done

try nvptx-emulate --check --check-log=log ./wrong freed
has 'a use after free names the lines of the host' "$status $err" '125 nvptx-emulate: use-after-free: 4-byte load from' \
  'offset 12 of an allocation of 16 bytes' "driver.c:$(line_of freed)" "driver.c:$(line_of allocated)"
is 'and so does the log, with a count over all launches' \
  "$(jq -sc 'map([.kind, .count, .memory.size, .memory.made.line, .memory.freed.line]) | unique[]' log)" \
  "[\"use-after-free\",4,16,$(line_of allocated),$(line_of freed)]"
lacks "the library's own calls are left out" "$err" nvptx_

fails 'a copy on the device keeps what is unset' 125 'offset 28 of an allocation of 32 bytes, which nothing has written' \
  nvptx-emulate --check=unset ./wrong copied
ok 'which the memory check does not look for' nvptx-emulate --check ./wrong copied
fails 'pinned memory has exact bounds' 125 'offset 12 of a pinned or managed allocation of 15 bytes, past its end' \
  nvptx-emulate --check ./wrong pinned
ok 'without checks, a fault that the program ignores passes' nvptx-emulate ./wrong null
fails 'with them it fails' 125 'bad-address at increment' nvptx-emulate --check ./wrong null

fails 'a race between streams on the last of many strided stores' 125 'offset 23992 of' nvptx-emulate --check=races ./wrong strided

ok 'all leaves out the checks that are by name only' nvptx-emulate --check=all sh -c './right copied && ./wrong leak'
ok 'what is freed is no leak' nvptx-emulate --check=leaks ./right leak

printf '# Accepted.\n\nrace incre*\n' >accepted
ok 'a suppression by function' nvptx-emulate --check=all --suppress=accepted ./wrong readback
fails 'leaves other kinds alone' 125 use-after-free nvptx-emulate --check=all --suppress=accepted ./wrong freed
printf 'races check/driver.c:%s\r\n' "$(line_of 'read back')" >by-line
ok 'one by line, which an inner session inherits' nvptx-emulate --check=all --suppress=by-line nvptx-emulate ./wrong readback
fails 'leaves other lines alone' 125 'race at' nvptx-emulate --check=all --suppress=by-line ./wrong no_event
printf '\nraec *\n' >wrong-kind
fails 'a wrong kind is refused' 125 "wrong-kind:2: 'raec' is neither" nvptx-emulate --check --suppress=wrong-kind true
echo race >no-pattern
fails 'and so is a line without a pattern' 125 'no-pattern:1: expected' nvptx-emulate --check --suppress=no-pattern true
fails 'and a missing file' 125 missing nvptx-emulate --check --suppress=missing true

try nvptx-emulate --check-log=log sh -c './wrong freed 2>/dev/null; ./wrong freed 2>/dev/null; true'
has 'a script cannot hide a mistake' "$status $err" '125 nvptx-emulate: the checks found 1 mistake' ', 8 times'
is 'and a place has one line in the log, for all processes' "$(jq .count log)" 8
try nvptx-emulate --check sh -c './wrong freed; exit 3'
has "a command's own failure is kept" "$status $err" '3 ' 'the checks found'
try nvptx-emulate --check sh -c 'nvptx-emulate ./wrong freed; echo $?'
has 'an inner session checks for the outer one' "$status $out $err" '125 0 ' 'the checks found 1 mistake'
ok 'a clean run' nvptx-emulate --check-log=log ./right freed
is 'leaves an empty log' "$(wc -c <log)" 0
fails 'a log that cannot be written stops the command from starting' 125 'cannot write no/log' \
  nvptx-emulate --check-log=no/log echo started
mkdir 'a b'
TMPDIR="$PWD/a b" try nvptx-emulate --check ./right freed
is 'a temporary folder may have a space in its name' "$status $err" '0 '
cp "$BIN/libnvptx_cuda.so" alone.so
NVPTX_LIBCUDA=alone.so fails 'a missing library is named' 125 'libnvptx_mappings.so, which --check needs' nvptx-emulate --check true
finish
