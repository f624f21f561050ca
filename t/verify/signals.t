#!/bin/bash
# An interrupted nvptx-verify leaves nothing behind, and a suspended one takes ptxas along.
. "$(dirname "$0")/../lib.sh"
. "$T/verify/lib.sh"

for _ in 1 2 3; do ptx sm_75 7.8 HANG; done >hang.o
mkdir tmp
# A jobserver with two tokens, as `make -j3` has.
mkfifo jobserver
exec {tokens}<>jobserver
printf ++ >&"$tokens"
free_tokens() {
  local free
  free=$(dd if=jobserver iflag=nonblock status=none 2>/dev/null; true)
  printf %s "$free" | tee jobserver
}
has_started() { [ "$(wc -l <children)" = "$1" ] || ended "$verifier"; }
all_ended() { local child && for child in $(<children); do ended "$child" || return; done; }
all_in_state() { local each && for each in "${@:2}"; do grep -qs "^State:.$1" "/proc/$each/status" || return; done; }

# start OPTION...: in the background, with the signals that a command has in the foreground.
start() {
  : >children
  TMPDIR=$SCRATCH/tmp MAKEFLAGS="-j3 --jobserver-auth=$tokens,$tokens" \
    perl -e '$SIG{$_} = "DEFAULT" for qw(INT QUIT HUP TSTP); exec @ARGV' nvptx-verify -j3 --resources "$@" &
  verifier=$!
}

ulimit -c 0
for signal in INT TERM HUP QUIT; do
  start hang.o
  eventually has_started 3
  is 'three jobs hold both tokens, and temporary files' "$(free_tokens)$(find tmp -type f | wc -l)" 3
  kill -$signal $verifier
  wait $verifier 2>/dev/null
  is "SIG$signal ends it as usual" $? $((128 + $(kill -l $signal)))
  is 'the tokens are back, and the files are gone' "$(free_tokens)$(ls -A tmp)" ++
  ok 'as is every ptxas' eventually all_ended
done

start hang.o
eventually has_started 3
mapfile -t family <children
for round in first second; do
  kill -TSTP $verifier
  ok "the $round suspension stops the children too" eventually all_in_state T $verifier "${family[@]}"
  kill -CONT $verifier
  ok 'and they go on with it' eventually all_in_state S "${family[@]}"
done
kill -TERM $verifier
wait $verifier 2>/dev/null

# A signal may come at any moment, also between making a thing and noting it.
for _ in {1..2000}; do ptx; done >many.o
for delay in 0.0{1..9} 0.1{0..5}; do
  start many.o >/dev/null
  sleep "$delay"
  kill -TERM $verifier
  wait $verifier 2>/dev/null
done
is 'nothing is left wherever it is interrupted' "$(free_tokens)$(ls -A tmp)" ++

if command -v script >/dev/null; then
  cat >slow-ptxas <<'END'
#!/bin/bash
for _ in {1..600}; do grep -qs '0 of 1 checked' screen || sleep 0.1; done
END
  chmod +x slow-ptxas
  ptx >one.o
  TERM=xterm script -qefc 'nvptx-verify --ptxas-path=slow-ptxas one.o' screen </dev/null >shown
  has 'a long run shows its progress on a terminal' "$(cat shown)" 'nvptx-verify: [' '0 of 1 checked'
  is 'and clears it' "$(tail -c 4 shown)" $'\e[2K'
  printf '#!/bin/sh\nsleep 1.5\n' >slow-ptxas
  TERM=xterm silent 'but not in a log' nvptx-verify --ptxas-path=slow-ptxas one.o
else
  skip 'needs script, for a terminal'
fi
finish
