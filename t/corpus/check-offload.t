#!/bin/bash
# --check finds the mistakes planted in OpenMP and OpenACC, with GCC 16.
. "$(dirname "$0")/../lib.sh"
. "$T/check/lib.sh"
need_peers offload-gcc
need_commands jq

for level in -O0 -O2; do
  check_offloading openmp.c "$PEERS/offload-gcc/bin/gcc" -fopenmp $level
  check_offloading openacc.c "$PEERS/offload-gcc/bin/gcc" -fopenacc $level
done
check_offloading fortran.F90 "$PEERS/offload-gcc/bin/gfortran" -fopenmp -O1
finish
