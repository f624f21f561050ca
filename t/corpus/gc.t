#!/bin/bash
# With --gc-sections the torture tests pass as before, and NVIDIA's linker takes the images.
. "$(dirname "$0")/../lib.sh"
need_peers corpus cuda13
corpus=$PEERS/corpus
verify=(nvptx-verify --cuda-path="$PEERS/cuda13" --link)

LDFLAGS=--gc-sections ok 'the torture tests' "$ROOT/scripts/torture"

while read -r source; do
  nvptx-as --no-verify "$source" | nvptx-ld --gc-sections "$corpus/lib/crt0.o" - -L"$corpus/lib" -lm -lgcc -lc >image
  ok "${source##*/} links" "${verify[@]}" image
done < <(find "$corpus/torture" -name '*.s' | sort | awk 'NR % 101 == 0')

for name in openacc print reduce sines; do
  lib=$corpus/lib/mgomp
  [ $name = openacc ] && lib=$corpus/lib
  nvptx-as --no-verify "$corpus/offload/$name.s" -o $name.o
  line=("$name.o" -L"$lib" -lgfortran -lm -lgomp -latomic -lgcc -lc)
  nvptx-ld "${line[@]}" >whole
  nvptx-ld "${line[@]}" --gc-sections >$name
  ok "offload/$name links" "${verify[@]}" $name
  ok 'with the same map comments' cmp <(grep -a '^//:' whole) <(grep -a '^//:' $name)
done
ok "sines is $(wc -c <sines) bytes of $(wc -c <whole), at most 40%" test $((100 * $(wc -c <sines))) -le $((40 * $(wc -c <whole)))
finish
