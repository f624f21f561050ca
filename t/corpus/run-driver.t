#!/bin/bash
# The launcher beside nvptx-tools' on the stand-in driver, and with a real driver that has no device.
. "$(dirname "$0")/../lib.sh"
need_peers corpus tools driver
. "$T/cuda/lib.sh"

nvptx-as --no-verify "$PEERS/corpus/programs/hello.s" -o hello.o
nvptx-ld "$PEERS/corpus/lib/crt0.o" hello.o -L "$PEERS/corpus/lib" -lm -lgcc -lc -o hello

# We copy the arguments in one block, ask in another order, and let the context free what it holds.
essential() {
  LD_LIBRARY_PATH=$PWD/driver calls "$@" | grep -vE '^cu(MemFree|ModuleUnload|MemGetInfo|DeviceGetAttribute)' |
    awk '!/^cuMem/ || $0 != last; { last = $0 }'
}
while read -r memory options; do
  read -ra options <<<"$options"
  export STANDIN_FREE=$memory
  rm -f ours theirs
  is "the same calls with $memory bytes free and (${options[*]})" \
    "$(STANDIN_MODULES=ours essential nvptx-none-run "${options[@]}" hello a b)" \
    "$(STANDIN_MODULES=theirs essential "$PEERS/tools/bin/nvptx-none-run" "${options[@]}" hello a b)"
  ok 'and the same modules' cmp ours theirs
done <<'END'
85899345920
4000000001
4000000001 -H 0x40000000 -L 32
1000000000 -S 010000 -O 1 -g
1000000000 --stack-size=12345 --debuginfo --lanes=7
END

export LD_LIBRARY_PATH=$PEERS/driver/lib CUDA_VISIBLE_DEVICES=-1
try nvptx-run hello
if [[ $err == *CUDA_ERROR_SYSTEM_DRIVER_MISMATCH* ]]; then
  skip "this machine's own driver is in the way"
else
  is 'a real driver without a device: auto takes the CPU' "$status $err" \
    '0 nvptx-run: running on the CPU (cuInit failed: no CUDA-capable device is detected (CUDA_ERROR_NO_DEVICE, 100))'
  is 'and runs the program' "$out" "$(nvptx-run --device=cpu hello)"
  fails 'cuda fails' 127 '(CUDA_ERROR_NO_DEVICE, 100)' nvptx-none-run hello
  fails 'and so does nvptx-arch native' 1 CUDA_ERROR_NO_DEVICE nvptx-arch native
fi
finish
