# shellcheck shell=bash
# Sourced after t/lib.sh, by the tests of the driver library.

need_commands cc
unset CUDA_VISIBLE_DEVICES NVPTX_LIBCUDA
ulimit -c 0
cp "$T"/driver/{kernels,work}.ptx .
# shellcheck disable=SC2016
LIBRARY=$(nvptx-emulate sh -c 'readlink -f "${LD_LIBRARY_PATH%%:*}/libcuda.so.1"') || exit

# build_client NAME [FLAG...]: makes ./NAME of t/driver/NAME.c.
build_client() {
  cc -Wall -Werror -Wno-unused-function -Wno-deprecated-declarations -pthread "${@:2}" "$T/driver/$1.c" "$LIBRARY" -lm -o "$1"
}

# run_cases [FLAG...]: builds the clients that check themselves, and runs each case in its own process.
run_cases() {
  local client name names
  for client in memory streams modules graphs pools; do
    ok "$client.c builds" build_client $client "$@"
    names=$(nvptx-emulate ./$client)
    ok 'and lists its cases' test -n "$names"
    for name in $names; do
      ok "$client: ${name//_/ }" timeout 120 nvptx-emulate --devices=2 --memory=64M --threads=3 ./$client "$name"
    done
  done
}
