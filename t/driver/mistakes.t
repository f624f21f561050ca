#!/bin/bash
# A host's mistakes show with no option given: missing waits, work left at exit, and bad pointers.
. "$(dirname "$0")/../lib.sh"
. "$T/driver/lib.sh"
build_client mistakes || exit

is 'a missing wait gives stale data, and a wait that is there does not' "$(nvptx-emulate ./mistakes missing_waits)" \
  'fill: stale
upload: stale
copy on the device: stale
no event: stale
event: right
wrong stream: stale
source reused: stale
pinned upload: right'

order() { nvptx-emulate --threads=1 "$@" ./mistakes order; }
is 'independent streams run newest first' "$(order)" 654321
is 'unless each launch is to wait' "$(CUDA_LAUNCH_BLOCKING=1 order)" 123456
is 'a seed repeats its order' "$(order --seed=7)" "$(order --seed=7)"
ok 'and seeds differ' test "$(for seed in 1 2 3 4; do order --seed=$seed; done | sort -u | wc -l)" -ge 3

for case in exit_before_a_fault destroy_before_a_fault; do
  fails "${case//_/ } fails the run" 125 'ended without waiting for it' nvptx-emulate ./mistakes $case
  has 'and shows the fault' "$err" 'in kernel add'
done
ok 'a fault that the program has been told of is its own affair' nvptx-emulate ./mistakes exit_after_a_fault
try nvptx-emulate ./mistakes exit_while_a_kernel_spins
has 'a kernel that never ends does not keep the program' "$status $err" '0 nvptx-emulate: the program has exited with work in flight'

fails 'a copy into a constant' 139 "the host's memory there is read-only" nvptx-emulate ./mistakes copy_to_a_constant
fails 'a copy from a bad pointer' 139 'a copy cannot read from 0x1000' nvptx-emulate ./mistakes copy_from_nowhere
fails 'the host follows a device pointer' 139 'it is an address on the device' nvptx-emulate ./mistakes follow_a_device_pointer
fails "the program's own handler still runs" 11 'it is an address on the device' nvptx-emulate ./mistakes follow_it_with_a_handler
try nvptx-emulate ./mistakes crash_by_itself
lacks 'other crashes are left alone' "$status $err" nvptx-emulate:
is 'and are still crashes' "$status" 139
finish
