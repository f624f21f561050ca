#!/bin/bash
# --coverage: exact counts in both engines, sums over processes, and what it cannot count.
. "$(dirname "$0")/../lib.sh"
. "$T/coverage/lib.sh"
cp "$T"/coverage/kernels.{ptx,txt} .
kernel=(--block=40 kernels.ptx kernel 10)
launch=(nvptx-launch --device=cpu)
lines='1,40 2,40 3,55 4,55 5,40 6,20 7,20 8,0 9,0 10,20 12,55 13,55 15,20 16,20 18,20 19,20 21,0 22,0'
times() { perl -pe "s/,(\\d+)/',' . \$1 * $1/ge" <<<"$lines"; }

for native in never always; do
  NVPTX_CPU_NATIVE=$native try "${launch[@]}" --coverage=one.info "${kernel[@]}"
  is "native code $native: in silence" "$status $out$err" '0 '
  is 'lines count each thread, and inlined code its own' "$(records one.info DA)" "$lines"
  is 'functions, also one that never ran' "$(records one.info FNDA)" '40,kernel 55,inlined 20,called 20,stop 0,unused'
  is 'each way of a branch, a loop and a switch' "$(records one.info BRDA)" \
    '2,1000,0,10 2,1000,1,30 3,1000,0,10 3,1000,1,45 5,1000,0,20 5,1000,1,20 5,1000,2,0'
done
is 'the path is absolute' "$(records one.info SF)" "$(pwd -P)/kernels.txt"
is 'with the totals' "$(grep -E '^(L|FN|BR)[FH]:' one.info | paste -sd ' ')" 'FNF:5 FNH:4 BRF:7 BRH:6 LF:18 LH:14'
for flag in --threads=4 --check=all; do
  ok "many blocks, $flag" "${launch[@]}" --coverage=many.info --grid=2000 $flag "${kernel[@]}"
  is 'lose no count' "$(records many.info DA)" "$(times 2000)"
done
is 'to standard output' "$("${launch[@]}" --coverage=- "${kernel[@]}")" "$(<one.info)"
mkdir lcov2
printf '#!/usr/bin/perl\nuse lcovutil;\n' >lcov2/genhtml
chmod +x lcov2/genhtml
is 'where lcov 2 is installed, a function has its last line' \
  "$(PATH=$PWD/lcov2:$PATH "${launch[@]}" --coverage=- "${kernel[@]}" | records - FN)" \
  '1,10,kernel 12,13,inlined 15,16,called 18,19,stop 21,22,unused'
check_page 'genhtml has no warning' one.info
if [ -d html ]; then
  is 'and shows in red what never ran' "$(class_of kernels.txt 'case 3') $(class_of kernels.txt 'case 2')" 'red covered'
fi

# Every instruction gets a line of its own, in code with calls, barriers and loops of several entries.
. "$T/cpu/programs.sh"
for file in "$T"/cpu/programs/{calls,control,warp-divergence}.ptx; do
  image_of "$file" | perl -pe 'BEGIN { $/ = "\0" } s/^\s+(?=@|[a-z][\w.]*[ ;])/"$&.loc 1 " . ++$line . " 1 "/gme;
    s/^\.address_size.*/$&\n.file 1 "numbers"/m' >image
  seq 10000 >numbers
  for native in never always; do
    NVPTX_CPU_NATIVE=$native nvptx-run --device=cpu --coverage=$native.info -L "$(lanes_of "$file")" image >printed
  done
  ok "${file##*/} prints the same when it is counted" cmp printed <(output_of "$file")
  ok 'and both engines count alike' cmp never.info always.info
done

on_driver="nvptx-launch --device=cuda ${kernel[*]}"
ok 'nvptx-emulate' nvptx-emulate --coverage=sum.info sh -c \
  "$on_driver & $on_driver; mkdir below; cd below; ${on_driver/kernels/../kernels}; wait"
is 'adds up processes, wherever they run' "$(records sum.info DA)" "$(times 3)"
ok 'sessions may nest' nvptx-emulate --coverage=outer.info sh -c \
  "nvptx-emulate $on_driver && nvptx-emulate --coverage=inner.info $on_driver"
is 'and the outer one counts for all' "$(records outer.info DA), $(records inner.info DA)" "$(times 2), $lines"
try nvptx-emulate --coverage=failed.info sh -c "$on_driver; exit 3"
is 'a command that fails keeps its status and its coverage' "$status $(records failed.info DA)" "3 $lines"

sed 's/^  exit;/forever: bra forever;/' kernels.ptx >endless.ptx
try nvptx-emulate --coverage=killed.info sh -c \
  'nvptx-launch --device=cuda --timeout=1 --block=3 endless.ptx kernel 10 2>/dev/null'
has 'so does a process that ends in the middle of a kernel' " $(records killed.info DA) " ' 1,3 ' ' 7,1 ' ' 8,0 '

grep -v '\.loc' kernels.ptx >plain.ptx
fails 'code without lines is told the flag' 1 'compile with -g (GCC), -lineinfo (nvcc' \
  "${launch[@]}" --coverage=none.info plain.ptx kernel 1
try nvptx-emulate --coverage=part.info sh -c "$on_driver && ${on_driver/kernels/plain}"
has 'beside other code, that is a warning' "$status $err" '0 nvptx-emulate: warning: the coverage lacks' 'the module with kernel'
fails 'no code at all is a failure' 125 'the coverage is empty' nvptx-emulate --coverage=none.info true
sed 's/kernels.txt/lost.txt/' kernels.ptx >lost.ptx
fails 'a source that is not there is named' 1 $'were not found\n  lost.txt' "${launch[@]}" --coverage=none.info lost.ptx kernel 1
head -n 3 kernels.txt >lost.txt
fails 'and so is one that has changed' 1 'have changed or gone' "${launch[@]}" --coverage=none.info lost.ptx kernel 1

fails 'it never replaces a source' 125 'kernels.txt, which is not a tracefile' nvptx-emulate --coverage=kernels.txt echo started
fails 'or the image' 1 'is also the input' "${launch[@]}" --coverage=kernels.ptx "${kernel[@]}"
fails 'or the log' 125 'both name same' nvptx-emulate --coverage=same --check-log=same echo started
fails 'a file that cannot be written stops the command from starting' 125 'cannot write no/file' \
  nvptx-emulate --coverage=no/file echo started
fails 'a GPU cannot count' 1 'coverage needs the CPU device' nvptx-launch --device=cuda --coverage=gpu.info "${kernel[@]}"
mkdir temporary
TMPDIR=$PWD/temporary nvptx-emulate --coverage=one.info sh -c "$on_driver && ${launch[*]} --coverage=two.info ${kernel[*]}"
is 'nothing is left behind' "$(ls -A temporary)" ''
TMPDIR=$PWD/temporary "${launch[@]}" --coverage=one.info --block=3 endless.ptx kernel 10 &
has_counters() { [ "$(find temporary -type f | wc -l)" = 2 ]; }
eventually has_counters
kill $!
wait
is 'not even after a signal' "$(ls -A temporary)" ''
finish
