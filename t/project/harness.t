#!/bin/bash
# The helpers of lib.sh fail when they should, and a file that is run by itself says so by its exit status.
# It runs no command of $BIN.
# shellcheck disable=SC2016 # The quoted tests are expanded when they run.
. "$(dirname "$0")/../lib.sh"

status_of() {
  bash -c '. "$1/lib.sh"; eval "$2"; finish' test "$T" "$1" &>/dev/null
  echo $?
}
for passing in 'ok a true; skip b' 'is a "$(false; echo $?)" 1' 'is a "$(echo x | grep -c y)" 0' \
  'is a "$(yes | head -n 1)" y' 'has a "$(echo x; false)" x; is b 1 1' 'try false; is a "$status" 1; is b "$out" ""' \
  'f() { : "$(false)"; }; ok a f' 'if x=$(false); then :; fi; is a 1 1'; do
  is "$passing" "$(status_of "$passing")" 0
done
for failing in 'ok a false' 'is a 1 2' 'has a x y' 'lacks a x x' 'fails a 1 x true' \
  'is a "$(false)" ""' 'is a "$(echo x; false)" "$(echo x)"' 'is a "$(false | grep -c x)" 0' 'x=$(false); is a "$x" ""' \
  'lacks a "$(false | cat)" x' 'f() { false | cat; }; lacks a "$(f)" x' 'ok a cmp <(false) <(true)' \
  'try false; lacks a "$out" x' 'try false; is a "$err" ""'; do
  is "$failing" "$(status_of "$failing; ok last true")" 1
done
finish
