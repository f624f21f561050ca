#!/bin/bash
# An output appears whole or not at all, an input is never lost, and a write error is an error.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

as=(nvptx-as --no-verify)
cp "$T/demo/hello.s" x.s
"${as[@]}" x.s >expected.o
ln x.s hard.s
ln -s x.s soft.s
for output in x.s ./x.s hard.s soft.s; do
  fails "-o $output would replace the input" 1 'is also the input x.s' "${as[@]}" x.s -o "$output"
done
# shellcheck disable=SC2094 # the mistake under test
fails 'also a redirected one' 1 'is also the input <stdin>' "${as[@]}" -o x.s <x.s
ok 'the input is intact' cmp x.s "$T/demo/hello.s"
object f.o T:f
ar qcS libf.a f.o
fails 'a library is an input too' 1 'is also the input ./libf.a' nvptx-ld f.o -L. -lf -o libf.a

mkdir out
echo old >out/x.o
try "${as[@]}" -o out/x.o <<<'junk'
is 'a failure leaves what was there' "$status $(ls -A out) $(cat out/x.o)" '1 x.o old'
try bash -c 'ulimit -f 1; "$@"' - "${as[@]}" x.s -o out/x.o
has 'so does a write that fails halfway' "$status $(ls -A out) $(cat out/x.o) $err" '1 x.o old' 'cannot write out/x.o'
"$ROOT/scripts/generate" stream 3000 >/dev/null
nvptx-ld input -o whole
for delay in 0.00{2,4,6,8} 0.0{10,13,16,20,25,30,40}; do
  timeout -s KILL "$delay" nvptx-ld input -o killed
  [ ! -e killed ] || cmp killed whole 2>&1
  rm -f killed
done >partial 2>/dev/null
is 'a tool that is killed at any moment leaves no partial output' "$(cat partial)" ''
fails 'a missing folder' 1 'cannot write none/x.o: No such file or directory' "${as[@]}" x.s -o none/x.o
fails 'a folder' 1 'cannot write out: Is a directory' "${as[@]}" x.s -o out
fails 'a full disk' 1 'cannot write <stdout>: No space left' bash -c '"$@" >/dev/full' - "${as[@]}" x.s
(umask 027 && "${as[@]}" x.s -o mode.o)
is 'the umask sets the mode' "$(stat -c %a mode.o)" 640

ln -s out/x.o link.o
"${as[@]}" x.s -o link.o
ok 'a symbolic link is written through' eval 'test -L link.o && cmp out/x.o expected.o'
{ echo first && "${as[@]}" x.s -o /dev/stdout; } >both
ok 'an open descriptor is written to' cmp both <(echo first && cat expected.o)

mkfifo fifo
"${as[@]}" x.s -o fifo &
ok 'a FIFO is written to' timeout 60 cmp fifo expected.o
wait
try "${as[@]}" -o fifo <<<'junk'
ok 'and never replaced or removed' test -p fifo
if mknod null c 1 3 2>/dev/null && : 2>/dev/null >null; then
  ok 'nor is a device' eval 'nvptx-ld f.o -o null && ! nvptx-ld f.o f.o -o null && test -c null'
else
  skip 'making a device node needs root'
fi

for _ in $(seq 200); do cat expected.o; done >large.o
for command in "${as[*]}" 'nvptx-ld -z muldefs --warn-unresolved-symbols --ignore-unresolved-symbol=printf' 'nvptx-nm --json'; do
  is "a closed pipe ends ${command%% *} quietly" "$({ $command large.o 2>&3 | :; echo "${PIPESTATUS[0]}"; } 3>&1)" 0
done

if command -v script >/dev/null; then
  for tool in as nm 'ld -o image' 'ld f.o'; do
    has "nvptx-$tool leaves a terminal alone" "$(script -qec "nvptx-$tool" /dev/null </dev/null; echo "[$?]")" "Usage: nvptx-${tool%% *} " '[1]'
  done
else
  skip 'needs script, for a terminal'
fi
finish
