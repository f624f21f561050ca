#!/bin/bash
# A module past the limit of 4 GiB is refused. The test is here because it needs that much memory.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"
(($(awk '/MemAvailable/ { print $2 }' /proc/meminfo) > 6 << 20)) || skip_all 'needs 6 GiB of free memory'

oversized() (
  ulimit -v $((10 << 20)) -t 120
  { preamble && yes '.pragma "nounroll";' | head -c 4G; } | "$@"
)
fails 'by the linker' 1 '<stdin>: the module is over the limit of 4 GiB' oversized nvptx-ld
finish
