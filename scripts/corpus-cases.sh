# shellcheck shell=bash
# The corpus's self-checking programs, for scripts/torture and scripts/check-gpu.
# Needs $PEERS (for the corpus) and the commands on PATH; $LDFLAGS goes to the linker.

# corpus_cases [SUITE...]: one line for each run, "SUITE/NAME LANES".
corpus_cases() {
  local suite source name
  [ $# -gt 0 ] || set -- options torture-mgomp torture
  for suite; do
    for source in "$PEERS/corpus/$suite"/*.s; do
      [ -f "$source" ] || { echo "no programs in $PEERS/corpus/$suite" >&2 && return 1; }
      name=${source##*/}
      echo "$suite/${name%.s} 1"
      if is_mgomp "$suite/${name%.s}"; then echo "$suite/${name%.s} 32"; fi
    done
  done
}

is_mgomp() {
  [[ $1 == torture-mgomp/* || $1 == options/mgomp ]]
}

# link_case SUITE/NAME IMAGE
link_case() {
  local lib=$PEERS/corpus/lib flags
  if is_mgomp "$1"; then lib=$lib/mgomp; fi
  read -ra flags <<<"${LDFLAGS:-}"
  nvptx-as --no-verify "$PEERS/corpus/$1.s" -o "$2.o" &&
    nvptx-ld ${flags[@]+"${flags[@]}"} "$lib/crt0.o" "$2.o" -L"$lib" -lm -lgcc -lc -o "$2"
}
