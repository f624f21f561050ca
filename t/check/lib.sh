# shellcheck shell=bash disable=SC2154
# Runs the planted mistakes of the sources beside this file.
#
# A comment `NAME: KIND` at the end of a line says that the case NAME has a mistake of that kind
# there. A race may have two such lines. Built with -DCORRECT, no case has any. The kind `none` is
# for correct code that a check could take for a mistake.

# marks SOURCE: a line "NAME KIND LINE[,LINE]" for each case.
marks() {
  awk 'match($0, /(\/\/|!) [a-z_]+: [a-z-]+$/) {
      name = $(NF - 1); sub(/:/, "", name)
      if (!(name in kind)) order[++count] = name
      kind[name] = $NF; lines[name] = lines[name] (lines[name] ? "," : "") NR
    }
    END { for (i = 1; i <= count; i++) print order[i], kind[order[i]], lines[order[i]] }' "$1"
}

# finds TITLE COMMAND...: some report has $kind, and none is elsewhere than at $lines of $source.
finds() {
  local found
  rm -f log
  try "${@:2}" --check-log=log
  found=$(jq -s --arg kind "$kind" --arg file "${source##*/}" --argjson lines "[$lines]" '
    def places: .[] | ., (select(.kind == "race" or .kind == "different-barriers") | .other);
    any(.kind == $kind) and all(places; (.file // "" | endswith($file)) and (.line | IN($lines[])))' log 2>&1)
  [[ $found == true && $status != 0 ]]
  result $? "$1" "exit status $status" "$err"
}

# check_cases TITLE SOURCE RUN: `RUN wrong|right NAME OPTION...` runs a case with these options.
check_cases() {
  local name kind lines source=$2
  while read -r name kind lines <&3; do
    rm -f log
    try "$3" right "$name" --check=all --check-log=log
    is "$1: $name, when correct, is silent" "$status $err$(cat log)" '0 '
    if [ "$3" != offloaded ]; then
      NVPTX_CPU_NATIVE=always try "$3" right "$name" --check=all
      is 'in generated code too' "$status $err" '0 '
    fi
    [ "$kind" != none ] || continue
    # Without optimization, GCC runs a `simd` loop on one lane.
    [[ $1 != *-fopenmp*-O0 || ($name != simd_* && $name != safelen) ]] || continue
    finds "$1: $name is reported as $kind at line $lines" "$3" wrong "$name" --check=all
    # Compiling all of libgomp for each case would take too long.
    [ "$3" != offloaded ] || continue
    NVPTX_CPU_NATIVE=always finds 'and in generated code' "$3" wrong "$name" --check=all
    case $kind in out-of-bounds | use-after-* | stack-overflow)
      NVPTX_CPU_NATIVE=always finds 'where the memory check alone is made inline' "$3" wrong "$name" --check ;;
    esac
  done 3< <(marks "$2")
}

# offloaded wrong|right NAME OPTION...
offloaded() {
  nvptx-emulate --require-launch --timeout=60 "${@:3}" "./$1" "$2"
}

# check_offloading SOURCE COMPILER OPTION...
check_offloading() {
  local tool build=("${@:2}" -g -w -foffload=nvptx-none -foffload-options=nvptx-none="-B$PWD/tools/ -latomic")
  mkdir -p tools
  for tool in as ld; do ln -sf "$BIN/nvptx-none-$tool" tools/$tool; done
  rm -f wrong right
  ok "$1 builds" "${build[@]}" "$T/check/$1" -o wrong
  ok "and so do its cures" "${build[@]}" -DCORRECT "$T/check/$1" -o right
  check_cases "$1 ${*:3}" "$T/check/$1" offloaded
}
