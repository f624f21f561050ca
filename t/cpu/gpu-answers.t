#!/bin/bash
# The CPU device gives the answers that GPUs have given. Each folder of t/gpu is the output of gpu-kit/run.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
compgen -G "$T/gpu/*/GPU" >/dev/null || skip_all 'no answers of a GPU are in t/gpu yet'

for description in "$T"/gpu/*/GPU; do
  BIN=$BIN ok "$(<"$description")" "$ROOT/scripts/check-gpu" --against="${description%/GPU}" own
done
finish
