#!/bin/bash
# The validator against ptxas: on whole modules, on mutated instructions and on GCC's libraries.
# EVERY=1 tries all mutants, which takes a few minutes.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=../validate/lib.sh
. "$T/validate/lib.sh"
need_peers corpus cuda13
need_commands cargo python3 ar
ptxas=$PEERS/cuda13/bin/ptxas

agrees() {
  try "$ptxas" -O0 --gpu-name sm_90 -o module.o module.ptx
  is "ptxas agrees: $1" "$((status != 0))" "$((${#2} != 0))"
}
each_module agrees

ok 'the validator builds by itself' cargo build --quiet --release --manifest-path "$ROOT/src/ptx/Cargo.toml" --example validate
validate=${CARGO_TARGET_DIR:-$ROOT/target}/release/examples/validate
python3 "$T/validate/judge.py" "$validate" "$ptxas" "${EVERY:-61}" >verdicts
echo "# $(tail -n 1 verdicts)"
is 'no mutant that ptxas takes is refused' "$(grep '^wrongly' verdicts)" ''
read -r taken _ missed refused < <(tail -n 1 verdicts | tr -cs 0-9 ' ')
ok 'thousands are taken' test "$taken" -gt 10000
ok 'and of those that it refuses, nine in ten are refused' test "$refused" -gt $((9 * missed))

python3 -B "$T/validate/forms.py" "$validate" "$ptxas" nvptx-launch "${SAMPLES:-10}" >forms
echo "# $(tail -n 1 forms)"
is 'up to sm_89, the device runs the forms that ptxas takes, and no others' "$(grep '^wrongly' forms)" ''
read -r refused run _ < <(tail -n 1 forms | tr -cs 0-9 ' ')
ok 'of which there are thousands' test "$refused" -gt 10000 -a "$run" -gt 10000

for library in "$PEERS"/corpus/lib/{,mgomp/}lib{c,m,gcc,gomp}.a; do
  [ -f "$library" ] || continue
  rm -rf members && mkdir members && (cd members && ar x "$library")
  is "${library#"$PEERS"/} is valid" "$("$validate" members/*)" ''
done
finish
