#!/bin/bash
# A test file that is run by itself tells of a failure by its exit status.
. "$(dirname "$0")/lib.sh"

status_of() {
  bash -c '. "$1/lib.sh"; eval "$2"; finish' test "$T" "$1" &>/dev/null
  echo $?
}
is 'all pass, or are skipped' "$(status_of 'ok a true; skip b')" 0
for failing in 'ok a false' 'is a 1 2' 'has a x y' 'lacks a x x' 'fails a 1 x true'; do
  is "$failing" "$(status_of "$failing; ok last true")" 1
done
finish
