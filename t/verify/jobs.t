#!/bin/bash
# Modules are checked side by side, within -j and within make's jobserver.
. "$(dirname "$0")/../lib.sh"
. "$T/verify/lib.sh"
need_commands make

for _ in 1 2; do ptx sm_75 7.8 MEET; done >meet.o
for _ in 1 2 3 4 5 6; do ptx sm_75 7.8 SLOW; done >slow.o
most_at_once() {
  rm -f crowd
  "$@" && sort -n crowd | tail -n 1
}

silent 'two run at once' nvptx-verify -j2 meet.o
is '-j1 runs one' "$(most_at_once nvptx-verify -j1 slow.o)" 1
fails '-j0' 1 'expected 1 or more' nvptx-verify -j0 slow.o

cat >Makefile <<'EOF'
meet: ; +nvptx-verify -j2 meet.o
slow one two: ; +nvptx-verify -j6 slow.o
EOF
rm met.*
silent 'two run at once on the tokens of make' make -s -j2 meet
ok 'but no more than it has' test "$(most_at_once make -s -j2 slow)" -le 2
ok 'also when another job holds them' test "$(most_at_once make -s -j2 one two)" -le 2
silent 'make gets every token back' make -s -j3 one two
is 'a jobserver that is withheld means one job' \
  "$(MAKEFLAGS='-j4 --jobserver-auth=88,89' most_at_once nvptx-verify slow.o)" 1
finish
