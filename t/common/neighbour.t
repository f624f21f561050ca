#!/bin/bash
# as, ld and nm start few threads, and under make only those that it has tokens for.
. "$(dirname "$0")/../lib.sh"
need_commands cc make strace ldd
[ -z "$EMULATOR" ] || skip_all 'the emulator has threads and libraries of its own'
strace -o trace true 2>/dev/null || skip_all 'needs leave to trace a process'

is 'no command loads a library for its unwinder' "$(for source in "$ROOT"/filters/*.rs; do
  ldd "$BIN/$(basename "$source" .rs)" | grep -q libgcc_s && echo "$source lacks: mod common;"
done)" ''

# Makes the machine seem to have 128 processors.
cc -shared -fPIC -o processors.so -x c - <<'END' || exit
#include <string.h>
int sched_getaffinity(int process, size_t size, void *set) { memset(set, 0, size); memset(set, 255, 16); return 0; }
END
"$ROOT/scripts/generate" stream 400 >/dev/null
nvptx-ld input -o expected
sed '1,5!{/^\.\(version\|target\|address_size\)\|PREAMBLE/d}' input >module.s

# threads COMMAND...: how many it starts.
threads() {
  strace -f -o trace -e trace=clone,clone3 -E LD_PRELOAD="$PWD/processors.so" "$@" >out &&
    grep -c CLONE_THREAD trace
}
mkfifo jobserver
exec {tokens}<>jobserver
under_make() { MAKEFLAGS="-j --jobserver-auth=$tokens,$tokens" "$@"; }

for command in 'as --no-verify module.s' 'ld input' 'nm input'; do
  # shellcheck disable=SC2086
  {
    ok "$command starts at most 7 threads on 128 processors" test "$(threads nvptx-$command)" -le 7
    is 'none when make has no token to spare' "$(RAYON_NUM_THREADS=8 under_make threads nvptx-$command)" 0
    is 'or withholds its jobserver' "$(MAKEFLAGS='-j4 --jobserver-auth=88,89' threads nvptx-$command)" 0
  }
done
is 'nor for a pipe' "$(under_make threads nvptx-ld < <(cat input))" 0
ok 'which gives the same image' cmp out expected
is 'RAYON_NUM_THREADS may ask for more' "$(RAYON_NUM_THREADS=12 threads nvptx-ld input)" 11

printf ++ >&"$tokens"
is 'two tokens make three workers' "$(RAYON_NUM_THREADS=8 under_make threads nvptx-ld input)" 3
ok 'and the same image' cmp out expected
is 'and are given back' "$(dd if=jobserver iflag=nonblock status=none 2>/dev/null; true)" ++

printf 'all: a b c d\na b c d: ; +nvptx-ld input -o $@\n' >Makefile
is 'a real make has no complaint' "$(make -s -j3 2>&1; cmp expected d 2>&1)" ''
finish
