#!/bin/bash
# Large and deep inputs work, and those past a limit are refused, under caps that recursion or
# quadratic work would break: a stack of 256 KiB, 1 GiB of memory, 32 open files, a minute of CPU.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

capped() (
  ulimit -s 256 -v $((1 << 20)) -n 32 -t 60
  RAYON_NUM_THREADS=2 eval "$*"
)

# large SHAPE COUNT PATTERN: the output has COUNT lines with PATTERN.
large() {
  local command
  command=$("$ROOT/scripts/generate" "$1" "$2")
  is "$2 $1" "$(capped "$command" 2>&1 | tr , '\n' | grep -ac "$3")" "$2"
}

large objects 300 DEF
large symbols 200000 ' T '
large unresolved 50000 'unresolved symbol'
large members 50000 DEF
large chain 200000 '= *$'
large cycle 200000 '= *$'
large collect 200000 global
large parameters 100001 param
large nesting 500000 '{'
large stream 5000 DEF

fails 'a stream that does not fit in memory' 1 'cannot read <stdin>' capped 'yes ".func f;" | nvptx-ld'
truncate -s 5G sparse
fails 'a file that does not fit in the address space' 1 'cannot read sparse' capped nvptx-ld sparse
for level in $(seq 40); do echo "@level$((level + 1)) @level$((level + 1))" >"level$level"; done
: >level41
fails 'response files that multiply' 1 'the limit is 64 levels and 10000 files' capped nvptx-ld @level1
finish
