#!/bin/bash
# Debian's offloading GCC 12 builds OpenMP and OpenACC programs through our tools, and embeds the
# same PTX as with nvptx-tools. The programs run on the CPU device.
. "$(dirname "$0")/../lib.sh"
need_peers corpus tools
need_commands gcc-12 x86_64-linux-gnu-accel-nvptx-none-gcc-12

# tools FOLDER PREFIX: a folder for -B, whose linker notes that it was called.
tools() {
  mkdir "$1"
  ln -s "$2-as" "$1/as"
  ln -s "$2-nm" "$1/nm"
  printf '#!/bin/sh\n: >"%s/called"\nexec "%s-ld" "$@"\n' "$PWD/$1" "$2" >"$1/ld"
  chmod +x "$1/ld"
}
tools ours "$BIN/nvptx-none"
tools peer "$PEERS/tools/bin/nvptx-none"

# build TOOLS NAME [OFFLOAD-OPTION]: makes TOOLS/NAME, and beside it the PTX in it.
build() {
  local model=-fopenmp
  [ "$2" = openacc ] && model=-fopenacc
  rm -f "$1/called"
  gcc-12 -O2 $model -foffload=nvptx-none -foffload-options="nvptx-none=-B$PWD/$1/ -lm -latomic ${3:-}" \
    "$PEERS/corpus/offload/$2.c" -o "$1/$2" -lm -latomic &&
    test -e "$1/called" && perl -0 -ne 'print if /^\.version /m' "$1/$2" >"$1/$2.ptx" && test -s "$1/$2.ptx"
}

for source in "$PEERS"/corpus/offload/*.c; do
  name=$(basename "$source" .c)
  ok "$name builds with nvptx-tools" build peer "$name"
  ok 'and with ours' build ours "$name"
  ok 'to the same PTX' cmp "peer/$name.ptx" "ours/$name.ptx"
  ok 'and runs on the device' nvptx-emulate --require-launch "ours/$name"
  ok 'it builds with --gc-sections' build ours "$name" -Wl,--gc-sections
  ok 'and runs so too' nvptx-emulate --require-launch "ours/$name"
done
ok 'which leaves less PTX' test "$(wc -c <ours/sines.ptx)" -lt "$(wc -c <peer/sines.ptx)"
is 'sines prints on both sides' "$(nvptx-emulate ours/sines)" $'hi 1.000000\n0.141120'
finish
