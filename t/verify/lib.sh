# shellcheck shell=bash
# Sourced after lib.sh by the tests of verification. The stand-in ptxas is first on PATH.

unset NVPTX_CACHE_SIZE LD_LIBRARY_PATH CARGO_MAKEFLAGS
mkdir standin
cp "$T/verify/ptxas" standin/
export PATH=$SCRATCH/standin:$PATH STANDIN_LOG=$SCRATCH/calls

# ptx [TARGET [VERSION [WORD [SIZE]]]]: a module with the kernel k, and WORD on line 6.
ptx() {
  printf '.version %s\n.target %s\n.address_size %s\n.visible .entry k\n{\n\t%s;\n\tret;\n}\n' \
    "${2:-7.8}" "${1:-sm_75}" "${4:-64}" "${3:-membar.gl}"
}

# calls: the stand-ins' command lines since the last use.
calls() {
  touch "$STANDIN_LOG"
  cat "$STANDIN_LOG"
  : >"$STANDIN_LOG"
}

# silent NAME COMMAND...: it succeeds and says nothing.
silent() {
  try "${@:2}"
  # shellcheck disable=SC2154 # set by try
  is "$1" "$status:$err" 0:
}

# ended PID: the process is gone, or waits only to be reaped.
ended() {
  ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}
