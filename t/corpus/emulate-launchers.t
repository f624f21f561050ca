#!/bin/bash
# Our launcher and that of nvptx-tools take the driver library for a GPU, and run real programs on it.
. "$(dirname "$0")/../lib.sh"
need_peers corpus tools
corpus=$PEERS/corpus

# runs SOURCE EXPECTED ARGUMENT...: both give that status and output.
runs() {
  nvptx-as --no-verify "$corpus/$1" -o program.o
  nvptx-ld "$corpus/lib/crt0.o" program.o -L"$corpus/lib" -lm -lgcc -lc -o program
  try nvptx-emulate --require-launch nvptx-run --device=cuda program "${@:3}"
  is "$1 under our launcher" "$status $out$err" "$2"
  try nvptx-emulate --require-launch "$PEERS/tools/bin/nvptx-none-run" program "${@:3}"
  is "and under the peer's" "$status $out$err" "$2"
}

runs programs/hello.s "0 $(<"$corpus/programs/hello.stdout")"
try nvptx-run --device=cpu program one two
runs programs/hello.s "2 $out" one two
for option in g march-sm_89 msoft-stack; do
  runs "options/$option.s" "0 $(<"$corpus/options/sample.stdout")"
done
finish
