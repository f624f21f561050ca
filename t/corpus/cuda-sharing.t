#!/bin/bash
# What processes share through the runtime.
. "$(dirname "$0")/../lib.sh"
. "$T/cudart/lib.sh"

ok 'processes.cu builds' nvptx-emulate nvcc -w "$T/cudart/processes.cu" -o processes
run_cases processes
for flag in --threads=1 --check=all; do
  ok "an event orders both with $flag too" timeout 120 nvptx-emulate $flag ./processes an_event_orders_both
done
finish
