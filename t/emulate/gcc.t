#!/bin/bash
# Programs of Debian's offloading GCC 12 on the CPU device, as docs/offloading.md shows them.
. "$(dirname "$0")/../lib.sh"
[ -z "$EMULATOR" ] || skip_all 'there is no offloading compiler for the emulated processor'
need_commands gcc-12 x86_64-linux-gnu-accel-nvptx-none-gcc-12
unset CUDA_VISIBLE_DEVICES OMP_TARGET_OFFLOAD OMP_DEFAULT_DEVICE ACC_DEVICE_TYPE
mkdir tools
for tool in as ld; do ln -s "$BIN/nvptx-none-$tool" tools/$tool; done
cp "$T"/offload/{geometry,missing-map,present,regions,teams}.c .

# build NAME FLAG...
build() {
  gcc-12 -O2 -foffload=nvptx-none -foffload-options=nvptx-none=-B"$PWD/tools/" "${@:2}" "$1.c" -o "$1"
}

ok 'a program without a map clause builds' build missing-map -fopenmp -g
is 'and passes on the host' "$(OMP_TARGET_OFFLOAD=disabled ./missing-map)" 1998
try nvptx-emulate ./missing-map
is 'but not on the device' "$status$out" 1
has 'which says where and why' "$err" "which is the host's" ', 0, 0), thread (0, ' 'missing-map.c:9' \
  '| field.values[i] = 2 * i;' 'gomp_nvptx_main' 'probably lacks a map clause'
has 'and libgomp gets the error of a GPU' "$err" 'libgomp: cuCtxSynchronize error: an illegal memory access'

sed 's/map(to: field)/& map(from: field.values[:n])/' missing-map.c >mapped.c
ok 'with the clause' build mapped -fopenmp
is 'it runs there' "$(nvptx-emulate --require-launch ./mapped)" 1998
is 'or on a second device' "$(OMP_DEFAULT_DEVICE=1 nvptx-emulate --devices=2 --trace ./mapped 2>&1 | grep -c 'launch.*device 1')" 1
try env OMP_DEFAULT_DEVICE=1 nvptx-emulate --require-launch ./mapped
is 'falling back to the host is noticed' "$status $out" '125 1998'
fails 'too little memory' 1 'out of memory' nvptx-emulate --memory=4K ./mapped

sed 's/omp target.*/acc parallel loop copyin(field)/' missing-map.c >openacc.c
ok 'OpenACC without a data clause' build openacc -fopenacc
fails 'fails too' 1 'or a data clause' nvptx-emulate ./openacc

ok 'a pointer that GCC does not translate' build present -fopenacc
fails 'gets the cure, since its data is mapped' 1 'this data is mapped to the device' nvptx-emulate ./present
ok 'with which' build present -fopenacc -DCLAUSE='present(t[:100])'
is 'it runs' "$(nvptx-emulate --require-launch ./present)" 99

gcc-12 -O2 -fopenmp -foffload=disable mapped.c -o host-only
fails 'a build that has lost its offloading fails' 1 'no kernel was launched' nvptx-emulate ./host-only
is 'unless the host is allowed' "$(OMP_TARGET_OFFLOAD=default nvptx-emulate ./host-only)" 1998
CUDA_VISIBLE_DEVICES='' fails 'OpenACC does not fall back either' 1 'no kernel was launched' nvptx-emulate ./present

ok 'many regions' build regions -fopenmp
read -r sum growth < <(nvptx-emulate --require-launch ./regions)
is 'all run' "$sum" 11000
ok 'and 10,000 leak nothing' test "$growth" -lt 256

ok 'a loop over teams' build teams -fopenmp
for native in never always; do
  is "gets through libgomp's barriers, native code $native" \
    "$(NVPTX_CPU_NATIVE=$native nvptx-emulate --require-launch ./teams 2>&1)" 192
done

ok 'a program that prints its teams' build geometry -fopenmp
is 'has at least eight' "$(nvptx-emulate --threads=1 ./geometry)" 8
is 'and one for each thread of the host' "$(nvptx-emulate --threads=16 ./geometry)" 16
finish
