#!/bin/bash
# nvptx-arch chooses what each real GCC's -march-map= does, for every GPU that it knows.
. "$(dirname "$0")/../lib.sh"
need_peers offload-gcc

# compare RELEASE COMPILER: the compiler proper prints the map in its help.
compare() {
  if [ ! -x "$2" ]; then
    skip "needs GCC $1 for nvptx"
    return
  fi
  "$2" -misa=sm_35 --help=target </dev/null >help
  sed -n 's/^ *-march-map=\(sm_[0-9a-z]*\).*=\(sm_[0-9]*\)$/\1 \2/p' help >map
  ok "GCC $1 maps many GPUs" test "$(wc -l <map)" -gt 15
  is 'as nvptx-arch does' "$(cut -d ' ' -f 1 map | xargs nvptx-arch --gcc="$1" | xargs)" "$(cut -d ' ' -f 2 map | xargs)"
  is 'and nvptx-arch uses all of its architectures' \
    "$(nvptx-arch --list | sed -n '/^sm_30/,$s/ .*//p' | xargs nvptx-arch --gcc="$1" | sort -u | xargs)" \
    "$(grep -E '^ +sm_30 ' help | tail -n 1 | xargs)"
}

compare 12 /usr/lib/gcc/x86_64-linux-gnu/12/accel/nvptx-none/lto1
compare 15 "$PEERS/gcc/build/gcc/cc1"
compare 16 "$PEERS/offload-gcc/root/usr/libexec/gcc/x86_64-linux-gnu/16/accel/nvptx-none/lto1"
finish
