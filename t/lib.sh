# shellcheck shell=bash
# Sourced by every test. A test runs in a scratch folder of its own, with the commands of $BIN
# first on PATH, prints TAP through the functions below, and ends with `finish`.
#
#   $ROOT    the checkout          $T      its t/ folder
#   $BIN     the built commands    $PEERS  the corpus, nvptx-tools and NVIDIA's tools, if set
#   $EMULATOR  set when the commands are for another processor, and run under qemu-user
#   $FAIL_FAST set to stop at the first failure
#
# `is`, `lacks` and `ok` also fail if a $(...) or <(...) since the last test did, because a command
# that fails prints nothing, and nothing equals nothing. To test a command that should fail, use
# `fails` or `try`, or end the substitution with `; echo $?`. A failure before `&&` is not seen.

set -u -o pipefail -o errtrace
T=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
ROOT=$(dirname "$T")
BIN=$(cd "${BIN:-$ROOT/target/release}" && pwd) || exit 1
PEERS=${PEERS:-}
EMULATOR=${EMULATOR:-}
export PATH=$BIN:$PATH LC_ALL=C
unset NVPTX_RUN_DEVICE NVPTX_CPU_NATIVE NVPTX_PTXAS NVPTX_CACHE_DIR NVPTX_CACHE_SIZE RAYON_NUM_THREADS
unset MAKEFLAGS CARGO_MAKEFLAGS MFLAGS MAKELEVEL
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
cd "$SCRATCH" || exit 1
tests=0 failures=0 tried=0 trying=

# note_failure COMMAND STATUS...: a pipeline that ends with the command has failed. If that ends a
# substitution too, the next test hears of it. A closed pipe is no failure, nor is a grep that finds nothing.
note_failure() {
  local statuses=" ${*:2}"
  [[ $1 == grep\ * ]] && statuses=${statuses% 1}
  [[ $BASHPID != "$$" && -z $trying ]] || return 0
  failed="exit status ${*:2} from: $1"
  [[ $statuses =~ ^( 0| 141)*$ ]] && failed=
  trap '[[ $? == 0 || -z $failed ]] || echo "$failed" >>"$SCRATCH/.failed"' EXIT
}
trap 'note_failure "$BASH_COMMAND" "${PIPESTATUS[@]}"' ERR

# result STATUS NAME [DETAIL...]: one TAP line; the details are shown when STATUS is not 0.
result() {
  tests=$((tests + 1))
  if [ "$1" = 0 ]; then
    echo "ok $tests - $2"
  else
    failures=$((failures + 1))
    echo "not ok $tests - $2"
    printf '%s\n' "${@:3}" | head -n 60 | sed 's/^/# /' >&2
    [[ -z ${FAIL_FAST-} ]] || exit 1
  fi
  tried=0
  [[ ! -s $SCRATCH/.failed ]] || : >"$SCRATCH/.failed"
}

# judge STATUS TEXT NAME [DETAIL...]: like result, for a test that a failed command's TEXT could pass.
judge() {
  if [[ -s $SCRATCH/.failed ]]; then
    result 1 "$3" "$(<"$SCRATCH/.failed")" "${@:4}"
  elif [[ -z $2 && $tried != 0 ]]; then
    result 1 "$3" "the text is empty, and the command that was tried had exit status $tried" "${@:4}"
  else
    result "$1" "${@:3}"
  fi
}

# try COMMAND...: runs it, and sets $status, $out and $err.
try() {
  local trying=1
  "$@" >"$SCRATCH/.out" 2>"$SCRATCH/.err"
  status=$? tried=$status
  out=$(tr -d '\0' <"$SCRATCH/.out")
  err=$(tr -d '\0' <"$SCRATCH/.err")
}

# ok NAME COMMAND...: the command succeeds.
ok() {
  try "${@:2}"
  judge "$status" "$status" "$1" "exit status $status" "$out" "$err"
}

# is NAME GOT EXPECTED
is() {
  test "$2" = "$3"
  judge $? "$2" "$1" "got: $2" "expected: $3"
}

# has NAME TEXT PHRASE...: the text holds every phrase.
has() {
  local phrase missing=()
  for phrase in "${@:3}"; do [[ $2 == *"$phrase"* ]] || missing+=("missing: $phrase"); done
  result "${#missing[@]}" "$1" "${missing[@]}" "in: $2"
}

# lacks NAME TEXT PHRASE
lacks() {
  test "${2/"$3"/}" = "$2"
  judge $? "$2" "$1" "unwanted: $3" "in: $2"
}

# fails NAME STATUS PHRASE COMMAND...: it exits with STATUS, says PHRASE and prints nothing else.
fails() {
  local wrong=1
  try "${@:4}"
  [[ $status == "$2" && $err == *"$3"* && ! -s $SCRATCH/.out ]] && wrong=0
  result "$wrong" "$1" "exit status $status, expected $2 and: $3" "stdout: $out" "stderr: $err"
}

# skip REASON: in place of one test.
skip() {
  tests=$((tests + 1))
  echo "ok $tests # SKIP $1"
}

# skip_all REASON: in place of the whole file.
skip_all() {
  echo "1..0 # SKIP $1"
  exit 0
}

# need_peers PART...: skips the file unless $PEERS has these parts, such as corpus or cuda13.
need_peers() {
  local part
  for part; do [[ -n $PEERS && -d $PEERS/$part ]] || skip_all "needs \$PEERS/$part"; done
}

# need_commands NAME...: skips the file unless they are on PATH.
need_commands() {
  local name
  for name; do command -v "$name" >/dev/null || skip_all "needs $name"; done
}

# eventually COMMAND...: repeats it until it succeeds, and gives up in the end.
eventually() {
  local round
  for ((round = 0; round < 600; round++)); do
    "$@" && return
    sleep 0.1
  done
  return 1
}

# The last command of a file, whose status is then 1 if a test failed.
finish() {
  echo "1..$tests"
  ((failures == 0))
}
