#!/bin/bash
# The corpus's C programs, from GCC and from Clang, print what they should on the CPU device.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need_peers corpus
corpus=$PEERS/corpus

for name in sieve queens heat sort; do
  nvptx-as --no-verify "$corpus/programs/$name.s" -o "$name.o"
  nvptx-ld "$corpus/lib/crt0.o" "$name.o" -L"$corpus/lib" -lm -lgcc -lc -o "$name"
  try nvptx-run --device=cpu "$name"
  is "$name" "$status $out$err" "0 $(cat "$corpus/programs/$name.stdout")"
done

for suffix in "" -g; do
  nvptx-ld "$corpus/llvm/main$suffix.ptx" "$corpus/llvm/total$suffix.ptx" -o llvm
  try nvptx-run --device=cpu llvm
  is "llvm/main$suffix" "$status $out$err" "0 $(cat "$corpus/llvm/main.stdout")"
done
fails "without total it is refused" 127 "unresolved symbol total" nvptx-run --device=cpu "$corpus/llvm/main.ptx"
finish
