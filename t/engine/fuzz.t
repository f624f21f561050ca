#!/bin/bash
# A seeded slice of the fuzzer, which holds both engines to a model of its own. `make fuzz-engine` runs more.
. "$(dirname "$0")/../lib.sh"
need_commands python3
export PYTHONDONTWRITEBYTECODE=1

count=$([ -z "$EMULATOR" ] && echo 8 || echo 1)
first=1
for flag in --seed=0 --seed=7 --check=memory --check=memory,unset; do
  try python3 "$T/engine/fuzz.py" --first=$first --count="$count" --flag=$flag
  is "random kernels give what the model does, with $flag" "$status $out$err" "0 $count kernels right, 0 wrong"
  first=$((first + 100))
done
finish
