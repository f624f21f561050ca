#!/bin/bash
# --check finds the mistakes planted in OpenMP and OpenACC, with Debian's GCC 12.
. "$(dirname "$0")/../lib.sh"
. "$T/check/lib.sh"
need_commands jq gcc-12 x86_64-linux-gnu-accel-nvptx-none-gcc-12
[ -z "$EMULATOR" ] || skip_all 'needs a compiler for the same processor'

check_offloading openmp.c gcc-12 -fopenmp -O1
check_offloading openacc.c gcc-12 -fopenacc -O1
finish
