# shellcheck shell=bash
# Sourced after t/lib.sh: builds the stand-in driver in ./driver, and the program ./image.

need_commands cc
mkdir driver
cc -shared -fPIC -o driver/libcuda.so.1 "$T/cuda/libcuda.c" || exit
cat "$T"/demo/{start,hello}.s | nvptx-as --no-verify | nvptx-ld >image || exit

# calls COMMAND...: the driver calls that it makes, one a line.
calls() {
  : >calls.log
  STANDIN_LOG=calls.log "$@" &>/dev/null
  cat calls.log
}
