#!/bin/bash
# On seeded random symbol graphs, with weak, duplicate and archived definitions and constructors,
# ld and nm agree with nvptx-tools: both fail, or both give the same bytes.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"
need_peers tools
peer=$PEERS/tools/bin/nvptx-none

# random_module FILE [ITEM...]
random_module() {
  local items=("${@:2}") count symbol
  for ((count = RANDOM % 6; count >= 0; count--)); do
    symbol=s$((RANDOM % symbols))
    case $((RANDOM % 24)) in
      0) items+=("T:$symbol") ;;
      [1-5]) items+=("W:$symbol") ;;
      6) items+=("w:$symbol") ;;
      7) items+=("t:$symbol") ;;
      8) items+=("W:_GLOBAL__I_0010$((RANDOM % 3))_$((RANDOM % 4))_c") ;;
      9) items+=("T:_GLOBAL__D_0010$((RANDOM % 3))_${RANDOM}_d") ;;
      10) items+=("V:v$((RANDOM % 4))") ;;
      *) items+=("U:$symbol") ;;
    esac
  done
  object "$1" "${items[@]}"
}

# ptxas refuses a weak prototype without a body, so we write it as .extern.
comparable() {
  without_table "$1" | sed 's/^\.weak \(\.func s[0-9]*;\)/.extern \1/'
}

object first.o T:first
ok 'one module links' nvptx-none-ld first.o -o ours.out

linked=0 refused=0 tables=0
for seed in $(seq "${SEEDS:-400}"); do
  RANDOM=$seed
  symbols=$((4 + RANDOM % 24))
  rm -f ./*.[ao] ./*.out
  archives=(libz.a liba.a libm.a)
  for ((symbol = 0; symbol < symbols; symbol++)); do
    kinds=(T W)
    random_module "m$symbol.o" "${kinds[RANDOM % 2]}:s$symbol"
    ar qcS "${archives[RANDOM % 3]}" "m$symbol.o"
  done
  if ((RANDOM % 3)); then
    object trigger.o D:__trigger_gbl_ctors "U:s$((RANDOM % symbols))"
    ar qcS libm.a trigger.o
  fi
  touch empty.o
  for archive in "${archives[@]}"; do [ -e "$archive" ] || printf '!<arch>\n' >"$archive"; done
  random_module a.o
  random_module b.o
  line=(-lz a.o -L. -lm empty.o b.o -la)

  "$peer-ld" "${line[@]}" -o peer.out 2>/dev/null
  expected=$?
  nvptx-none-ld "${line[@]}" -o ours.out 2>/dev/null
  got=$?
  if ((expected != 0)); then
    refused=$((refused + 1))
    ((got == 1)) || echo "seed $seed: only nvptx-tools fails"
  elif ((got != 0)); then
    echo "seed $seed: only we fail"
  else
    linked=$((linked + 1))
    grep -qa __CTOR_LIST__ ours.out && tables=$((tables + 1))
    cmp -s <(comparable peer.out) <(comparable ours.out) || echo "seed $seed: the images differ"
    for flags in -B -n -r -nr; do
      cmp -s <("$peer-nm" $flags ours.out a.o) <(nvptx-none-nm $flags ours.out a.o) || echo "seed $seed: nm $flags"
    done
  fi
done >differences 2>&1
is "$linked links, $tables of them with constructors, and $refused refusals agree" "$(cat differences)" ''
ok 'each outcome came up' test $((linked > 50 && refused > 20 && tables > 20)) = 1
finish
