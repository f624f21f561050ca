#!/bin/bash
# The corners of the driver API, through clients in C, and how the library behaves as a guest.
. "$(dirname "$0")/../lib.sh"
. "$T/driver/lib.sh"
need_commands nm readelf

run_cases -O2
for case in a_pool_needs_no_context_on_its_device memory_is_shared_through_a_file_descriptor; do
  ok "and the checks agree: ${case//_/ }" nvptx-emulate --devices=2 --check=all ./pools $case
done
is 'the library exports nothing but the API' "$(nm -D --defined-only "$LIBRARY" | grep -cv ' T cu[A-Z]')" 0
has "and has the name of NVIDIA's" "$(readelf -d "$LIBRARY")" 'soname: [libcuda.so.1]'

ok 'show.c builds' build_client show
is "a kernel's text comes when the host waits" "$(nvptx-emulate ./show print)" $'before meanwhile device\nafter'
try nvptx-emulate --devices=2 ./modules bad_images
has 'a bad image is explained' "$err" 'modules[1]:1: ' 'unresolved symbol answer' 'machine code' 'absent.ptx: No such file'
has 'and a kernel that cannot be decoded' "$err" 'kernels.ptx:59: ' txq.width
try nvptx-emulate ./memory copies_are_checked
has 'and a bad copy' "$err" '5 bytes at offset 0 run past the end of an allocation of 4' 'a host address is expected'
# The smallest leak in each round would be 312 KiB of the heap, or 40,000 KiB of pages. Left to itself,
# the device would compile the kernel at some point among the launches, which takes memory once.
for native in never always; do
  read -r heap resident < <(NVPTX_CPU_NATIVE=$native nvptx-emulate ./show grow)
  # The resident pages would be the emulator's, which keeps some for each thread that has ended.
  [[ -z $EMULATOR || -z $resident ]] || resident=0
  ok "10,000 launches leak nothing ($native compiled)" test "$((heap < 128 && resident < 8000))" = 1 -a -n "$resident"
done
finish
