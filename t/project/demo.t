#!/bin/bash
# The pipeline of the README.
. "$(dirname "$0")/../lib.sh"

try eval "cat '$T'/demo/*.s | nvptx-as | nvptx-ld | nvptx-run --device=cpu - one two"
is 'it prints what the program prints' "$out$err" $'hello, one\nhello, two\nthere are 1229 primes below 10000'
is 'and exits with its status' "$status" 2
try "$ROOT/scripts/demo"
has 'make demo shows it' "$status $out" '0 ' 'T main' '1229 primes'
is 'and a kernel as a filter' "$(tail -n 8 <<<"$out" | xargs)" '1 4 9 16 25 36 49 64'
finish
