#!/bin/bash
# The inputs on which nvptx-tools fails, and Clang's output, get their right results.
. "$(dirname "$0")/../lib.sh"
need_peers corpus cuda13
cd "$PEERS/corpus" || exit 1
as=(nvptx-as --no-verify)
cuda=--cuda-path=$PEERS/cuda13

"${as[@]}" reports/ring.s | nvptx-ld lib/crt0.o - -Llib -lm -lgcc -lc >"$SCRATCH/ring"
ok 'ring.s: nvlink takes the image' nvptx-verify "$cuda" --link "$SCRATCH/ring"
cc reports/ring.c -o "$SCRATCH/native"
is 'and it prints what a native build does' "$(nvptx-run --device=cpu "$SCRATCH/ring")" "$("$SCRATCH/native")"
fails stray.s 1 'reports/stray.s:6: ' "${as[@]}" reports/stray.s
fails cut.s 1 "reports/cut.s:11: unfinished function 'place\$constprop\$0'" "${as[@]}" reports/cut.s
fails accent.s 1 "reports/accent.s:15: the identifier 'café'" "${as[@]}" reports/accent.s
fails line12.s 1 'reports/line12.s:12: ' nvptx-as "$cuda" reports/line12.s

try nvptx-ld <("${as[@]}" offload/reduce.s) -Llib/mgomp -lgomp -lm -lgcc -lc
has 'reduce.s without -latomic' "$err" 'unresolved symbol __atomic_compare_exchange_16' 'libgomp.a(atomic.o), in __sync' \
  'defined in lib/mgomp/libatomic.a' 'hint: add -latomic'
try nvptx-ld <("${as[@]}" offload/sines.s) -Llib -lgomp -lm -lgcc -lc
has 'sines.s with plain libraries' "$err" 'unresolved symbol __nvptx_uni' 'is -mgomp code, and the libraries are not'

for suffix in .ptx -g.ptx; do
  for collect in --no-gc-sections --gc-sections; do
    is "Clang's main$suffix runs, $collect" \
      "$(cat llvm/{main,total}$suffix | nvptx-as "$cuda" --verify | nvptx-ld $collect | nvptx-verify "$cuda" --link | nvptx-run --device=cpu)" \
      "$(cat llvm/main.stdout)"
  done
  fails 'and needs total' 1 $'unresolved symbol total\n  referenced by llvm/main'"$suffix, in __main" nvptx-ld llvm/main$suffix
done
finish
