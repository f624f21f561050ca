#!/bin/bash
# An input that changes during a run is named, and a file of zeros is refused without being read.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"
. "$T/verify/lib.sh"

"$ROOT/scripts/generate" stream 400 >/dev/null
cut_short() { : >large.o; }
shift_lines() { tail -c +4 input 1<>large.o; }
scramble() { tr '[:lower:]' '{' <input 1<>large.o; }
replace() { cp input other && mv other large.o; }
fresh() { cp input large.o && touch -d yesterday large.o; }
changed='large.o: the file changed while it was being read'

# during CHANGE COMMAND...: the command reads large.o, and then waits on the FIFO "late" for the change.
mkfifo late
during() {
  fresh
  { exec 3>late && $1 && module T:late >&3; } &
  RAYON_NUM_THREADS=1 try "${@:2}"
  # A command that never opened the FIFO would leave the writer waiting.
  wait 4<>late
}
for change in cut_short shift_lines scramble; do
  for command in 'ld -o image' 'ld --gc-sections -u f7' nm arch verify; do
    # shellcheck disable=SC2086
    during $change nvptx-$command large.o late
    has "$change during $command" "$status $out|${err%%$'\n'*}" "1 |nvptx-${command%% *}: $changed"
  done
done
is 'no output and no temporary file is left' "$(find . -name image -o -name '.nvptx*')" ''
during cut_short sh -c 'nvptx-ld - late <large.o'
has 'a redirected file' "$status $err" '1 nvptx-ld: <stdin>: the file changed'
during replace nvptx-ld large.o late -o image
is 'a file that is replaced by another does no harm' "$status$err" 0

for change in cut_short scramble; do
  fresh
  nvptx-ld large.o 2>said | { head -c 1 && $change && cat; } >/dev/null
  has "$change while the image is written to a pipe" "${PIPESTATUS[0]} $(cat said)" "1 nvptx-ld: $changed"
done

truncate -s 5G zeros
module T:f >tail.o
truncate -s 5G tail.o
for file in zeros tail.o; do
  for command in as ld nm arch extract verify clcc; do
    fails "$command refuses the sparse file $file" 1 "$file: 1 MiB or more of NUL bytes" "nvptx-$command" $file
  done
done
fails 'the launcher too' 127 'NUL bytes in a row' nvptx-run --device=cpu zeros
fails 'as a response file' 1 'NUL bytes in a row' nvptx-ld @zeros
fails 'zeros without end' 1 'NUL bytes in a row' nvptx-ld </dev/zero
fails 'also after a module' 1 'NUL bytes in a row' nvptx-nm < <(module T:f && cat /dev/zero)
if type -P time >/dev/null; then
  command time -f %M -o peak nvptx-ld zeros 2>/dev/null
  ok 'little of the file is read' test "$(tail -n 1 peak)" -lt 500000
else
  skip 'needs GNU time'
fi
finish
