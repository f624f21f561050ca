#!/bin/bash
# The conditional nodes of graphs.
. "$(dirname "$0")/../lib.sh"
. "$T/cudart/lib.sh"

ok 'conditions.cu builds' nvptx-emulate nvcc -w "$T/cudart/conditions.cu" -o conditions
run_cases conditions
ok 'and the checks agree' nvptx-emulate --check=all ./conditions a_loop_around_a_switch
finish
