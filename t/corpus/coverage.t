#!/bin/bash
# --coverage on the code of real compilers, and together with the host's.
. "$(dirname "$0")/../lib.sh"
. "$T/cudart/lib.sh"
. "$T/coverage/lib.sh"
need_peers offload-gcc
gcc=$PEERS/offload-gcc/bin
cp "$T"/coverage/*.{c,f90,cu} .
mkdir tools
for tool in as ld; do ln -s "$BIN/nvptx-none-$tool" tools/$tool; done
flags=(-g -w -foffload-options=nvptx-none=-Btools/)

# counts TITLE SOURCE OUTPUT COMMAND...: builds ./program with the command, and runs it.
counts() {
  rm -f program device.info
  ok "$1 builds" nvptx-emulate "${@:4}" -o program
  try nvptx-emulate --coverage=device.info ./program
  is 'and runs in silence' "$status $out$err" "0 $3"
  check_marks 'its lines have their counts' device.info "$2"
  check_page 'and genhtml has no warning' device.info
}

counts 'OpenMP in C' offload.c 485 "$gcc/gcc" "${flags[@]}" -fopenmp offload.c
is "libgomp's sources are left out" "$(records device.info SF)" "$(pwd -P)/offload.c"
has 'functions and regions have their counts' " $(records device.info FNDA) " ' 50,twice ' ' 0,main._omp_fn.4.device '
has 'and a function is at the line of its name, as in gcov' " $(records device.info FN)" ' 6,'
counts 'OpenACC in C++' offload.c 485 "$gcc/g++" "${flags[@]}" -fopenacc -x c++ offload.c
counts 'OpenMP in Fortran' offload.f90 200 "$gcc/gfortran" "${flags[@]}" -fopenmp offload.f90

counts 'CUDA with -G' app.cu 104 nvcc -G app.cu
printf '__global__ void k(int *o, int n) {\n switch (n) { case 0: o[0]++; break; case 1: o[1]--; break; default: o[2] = 1; }\n}\n' >switch.cu
nvcc -G -ptx switch.cu
nvptx-launch --device=cpu --coverage=switch.info switch.ptx k scratch:s32:3 1
is 'each test of a switch is a branch' "$(records switch.info BRH) of $(records switch.info BRF)" '2 of 4'
ok 'objects for gcov' nvptx-emulate nvcc -Xcompiler --coverage -c app.cu unused.cu
counts 'CUDA' app.cu 104 nvcc app.o unused.o -lgcov
check_marks 'a file whose kernels nothing launches counts as zero' device.info unused.cu
has 'an inlined function has its name' " $(records device.info FNDA app.cu) " ' 25,_Z4markPVi '

if command -v lcov >/dev/null; then
  ok "lcov captures the host's coverage" lcov --quiet --capture --directory . --include '*/app.cu' -o host.info
  try lcov --quiet --rc lcov_branch_coverage=1 -a host.info -a device.info -o all.info
  is 'and adds it in silence' "$status $err" '0 '
  check_page 'genhtml takes the sum' all.info
  is 'one page shows the host, the device, and in red what no test reaches' \
    "$(class_of app.cu cudaMallocManaged) $(class_of app.cu '*value = 7') $(class_of app.cu 'no test comes')" 'covered covered red'
else
  skip 'needs lcov'
fi
finish
