#!/bin/bash
# Under a limit on processes, open files or memory, a command does less at once, or says what it lacks.
. "$(dirname "$0")/../lib.sh"
. "$T/verify/lib.sh"
need_commands cc prlimit
[ -z "$EMULATOR" ] || skip_all 'the limits would apply to the emulator'

for _ in {1..40}; do ptx sm_75 7.8 SLOW; done >slow.o
silent '32 jobs with 64 open files' prlimit --nofile=64 nvptx-verify -j32 slow.o
ok 'still run side by side' test "$(sort -n crowd | tail -n 1)" -gt 1
for _ in {1..12}; do ptx; done >many.o
ok 'with temporary files and a cache too' prlimit --nofile=24 nvptx-verify -j32 --resources --cache=cache many.o
fails 'too few for one job' 1 'Too many open files' prlimit --nofile=6 nvptx-verify -j32 many.o

"$ROOT/scripts/generate" stream 400 >/dev/null
nvptx-ld input -o image
# A ptxas that starts no process of its own, and commands that any user can reach.
cc -o ptxas -x c - <<<'int getchar(void); int main(void) { while (getchar() >= 0) {} }' || exit
cp "$BIN"/nvptx-{as,ld,verify} .
chmod -R a+rX .
# The limit counts all of a user's processes, and spares root. So take a user id that has none.
user=(unshare --user)
[ "$UID" != 0 ] || user=(setpriv --reuid=$((2000000000 + $$)) --regid=65534 --clear-groups)
with_processes() {
  "${user[@]}" prlimit --nproc="$1" "${@:2}"
}
if with_processes 2 sh -c 'true & wait' 2>/dev/null && ! with_processes 1 sh -c 'true & wait' 2>/dev/null; then
  for most in 2 3 5; do
    silent "$most processes are enough to verify" \
      with_processes $most ./nvptx-verify -j8 --ptxas-path=ptxas --verify-timeout=600 many.o input
  done
  fails 'one is not' 1 'Resource temporarily unavailable' with_processes 1 ./nvptx-as --ptxas-path=ptxas many.o
  for most in 1 2; do
    ok "$most: a large pipe" cmp image <(RAYON_NUM_THREADS=4 with_processes $most ./nvptx-ld < <(cat input))
    ok "$most: a large file" cmp image <(RAYON_NUM_THREADS=4 with_processes $most ./nvptx-ld input)
  done
else
  skip 'needs a user whose processes can be counted'
fi

# starve STATUS COMMAND...: the endings that it has as memory grows, from the least that it can start with.
starve() {
  local size=4
  until prlimit --as=$((size << 20)) "$2" --version &>/dev/null; do size=$((size + 1)); done 2>/dev/null
  for ((size += 1; size < 4000; size += 1 + size / 10)); do
    try prlimit --as=$((size << 20)) "${@:2}"
    case $status:$err in
      0:*) echo success && return ;;
      "$1:$2: out of memory"* | "$1:$2: "*'Cannot allocate memory') echo message ;;
      *) echo "$size MiB: status $status: $err" ;;
    esac
  done
}
"$ROOT/scripts/generate" symbols 40000 >/dev/null
mkdir out
for command in 'as --no-verify -o out/object' 'ld --gc-sections -u f0 -o out/image' 'nm --json'; do
  # shellcheck disable=SC2086
  is "$command runs out of memory with a message" "$(starve 1 nvptx-$command input | uniq | sort -u | xargs -0)" $'message\nsuccess'
done
is 'and leaves no temporary file' "$(ls -A out)" $'image\nobject'
is 'the launcher does so with its own status' "$(starve 127 nvptx-run --device=cpu input 2>&1 | head -n 1)" message
finish
