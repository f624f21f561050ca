#!/bin/bash
# The cache: what hits, what misses, damage, its bound, and several writers at once.
. "$(dirname "$0")/../lib.sh"
. "$T/verify/lib.sh"
cp "$T/verify/nvlink" standin/

ptx sm_52 7.8 DOUBTFUL >a.s
ptx >b.s
# runs COMMAND...: how many programs it starts, if it succeeds.
runs() {
  calls >/dev/null
  "$@" >/dev/null 2>&1 && calls | wc -l
}

is 'there is none unless asked for' "$(runs nvptx-verify b.s) $(runs nvptx-verify b.s)" '1 1'
export NVPTX_CACHE_DIR=$SCRATCH/deep/cache
for flags in '' --resources '--link --json'; do
  # shellcheck disable=SC2086
  {
    cold=$(nvptx-verify $flags a.s 2>&1)
    calls >/dev/null
    is "a hit repeats warnings and figures ($flags)" "$(nvptx-verify $flags a.s 2>&1)" "$cold"
  }
  has 'which are there' "$cold" 'a.s:6: warning: douteux' "${flags:+360}"
  is 'and starts nothing, though an architecture was replaced' "$(calls)" ''
done
nvptx-as a.s -o a.o 2>/dev/null
is 'as shares it with nvptx-verify' "$(runs nvptx-verify a.o)" 0
{ printf '\n\n' && cat a.s; } >moved.s
has 'a hit has the name and lines of the new input' "$(nvptx-as moved.s 2>&1 >/dev/null)$(calls)|" \
  'moved.s:8: warning: douteux|'

is 'other content misses' "$(runs nvptx-verify b.s) $(runs nvptx-verify b.s)" '1 0'
is 'other options miss' "$(runs nvptx-verify -Xptxas -g b.s)" 1
is 'another architecture misses' "$(runs nvptx-verify --arch sm_80 b.s)" 1
is '--cache comes before the variable' "$(runs nvptx-verify --cache other b.s) $(runs nvptx-verify --cache other b.s)" '1 0'
is 'and turns it off when empty' "$(runs nvptx-verify --cache= b.s)" 1
in_file=(nvptx-verify -Xptxas --options-file=options b.s)
is 'options in a file are never cached' "$(runs "${in_file[@]}") $(runs "${in_file[@]}")" '1 1'
echo '# a new release' >>standin/ptxas
is 'a changed ptxas misses' "$(runs nvptx-verify b.s)" 1
ptx sm_75 7.8 WRONG >wrong.s
try nvptx-verify wrong.s
fails 'a failure stays one' 1 'wrong.s:6: error' nvptx-verify wrong.s

export NVPTX_CACHE_DIR=$SCRATCH/damaged
ptx sm_75 7.8 DOUBTFUL >c.s
try nvptx-verify c.s
entry=$(echo damaged/*.nvptx-verified)
for damage in 'truncate -s 0' 'truncate -s -1' 'sed -i s/douteux/DOUTEUX/' "cp $(echo other/*.nvptx-verified)"; do
  $damage "$entry"
  is "damage is a miss, and is mended: ${damage%other*}" "$(runs nvptx-verify c.s) $(runs nvptx-verify c.s)" '1 0'
done
rm "$entry" && mkfifo "$entry"
is 'a FIFO in its place' "$(runs nvptx-verify c.s) $(runs nvptx-verify c.s)" '1 0'
try nvptx-verify --cache b.s/cache b.s
has 'a cache that cannot be written is a warning' "$status $err" '0 ' 'warning: cannot write to the cache b.s/cache'

export NVPTX_CACHE_DIR=$SCRATCH/small NVPTX_CACHE_SIZE=40K
mkdir small && echo mine >small/notes
entries() {
  compgen -G 'small/*.nvptx-verified' | wc -l
}
for n in {1..30}; do ptx sm_75 7.8 "op$n" >"m$n.o"; done
for n in 1 2 3 4 5 6; do nvptx-verify m*.o >>said 2>&1 || echo failed >>said & done
wait
is 'six writers at once do not trip over each other' "$(cat said)" ''
ok 'and keep it within its size' test "$(entries)" -le 10 -a "$(entries)" -ge 5
is 'what is not ours stays' "$(cat small/notes)" mine
printf '\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0' >small/nvptx-ledger
nvptx-verify --cache-size=12K b.s
ok 'a damaged ledger and a smaller size' test "$(entries)" -le 3

export NVPTX_CACHE_DIR=$SCRATCH/recent NVPTX_CACHE_SIZE=12K
nvptx-verify m1.o m2.o m3.o
touch -d yesterday recent/*
nvptx-verify m2.o && nvptx-verify m4.o
is 'what was used last stays' "$(runs nvptx-verify m2.o m4.o)" 0
if command -v flock >/dev/null; then
  exec {lock}<recent/nvptx-ledger
  flock "$lock"
  try timeout 300 nvptx-verify m1?.o
  is 'a lock that is never released does not stop the work' "$status$err" 0
  has '-v says so' "$(timeout 300 nvptx-verify -v m5.o 2>&1)" 'another process holds its lock'
  is 'what is there is still used, and nothing is added' "$(runs nvptx-verify m4.o) $(runs nvptx-verify m5.o)" '0 1'
  exec {lock}<&-
else
  skip 'needs flock'
fi
fails 'a bad size' 1 'NVPTX_CACHE_SIZE=lots: expected a size' env NVPTX_CACHE_SIZE=lots nvptx-verify b.s
finish
