#!/bin/bash
# Our launcher and that of nvptx-tools take the driver library for a GPU, and run real programs on it.
. "$(dirname "$0")/../lib.sh"
need_peers corpus tools
corpus=$PEERS/corpus

for name in hello queens sieve; do
  nvptx-as --no-verify "$corpus/programs/$name.s" -o "$name.o"
  nvptx-ld "$corpus/lib/crt0.o" "$name.o" -L"$corpus/lib" -lm -lgcc -lc -o "$name"
  try nvptx-run --device=cpu "$name"
  expected="$status $(<"$corpus/programs/$name.stdout")"
  try nvptx-emulate --require-launch nvptx-run --device=cuda "$name"
  is "$name under our launcher" "$status $out$err" "$expected"
  try nvptx-emulate --require-launch "$PEERS/tools/bin/nvptx-none-run" "$name"
  is "and under the peer's" "$status $out$err" "$expected"
done
finish
