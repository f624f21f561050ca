# shellcheck shell=bash disable=SC2154
# Sourced after t/lib.sh, by the tests of --coverage.

# records TRACEFILE KIND [SOURCE]: those of one kind, such as DA, on one line.
records() {
  awk -F : -v kind="$2" -v source="${3-}" '
    $1 == "SF" { is_wanted = substr($0, length($0) - length(source) + 1) == source }
    is_wanted && $1 == kind { print $2 }' "$1" | paste -sd ' '
}

# check_marks TITLE TRACEFILE SOURCE: each line that ends in a comment `runs N` has that count, and
# each that ends in `runs often` has run.
check_marks() {
  local line wanted count marks=0 wrong=() counts
  counts=" $(records "$2" DA "/${3##*/}") "
  while read -r line wanted; do
    marks=$((marks + 1))
    [[ $counts =~ \ $line,([0-9]+)\  ]] && count=${BASH_REMATCH[1]} || count=none
    [[ $count == "$wanted" || ($wanted == often && $count == [1-9]*) ]] || wrong+=("line $line: $count, not $wanted")
  done < <(awk '/(\/\/|!|#) runs ([0-9]+|often)$/ { print NR, $NF }' "$3")
  result $((marks == 0 || ${#wrong[@]} > 0)) "$1" "$marks marks" "${wrong[@]}" "$counts"
}

# check_page TITLE TRACEFILE: genhtml takes it in silence, and writes the folder `html`.
check_page() {
  command -v genhtml >/dev/null || { skip 'needs lcov' && return; }
  rm -rf html
  try genhtml --quiet --branch-coverage --output-directory html "$2"
  is "$1" "$status $err" '0 '
}

# class_of SOURCE TEXT: how that page shows the line with this text: `covered`, or `red`.
class_of() {
  case $(find html -name "${1##*/}.gcov.html" -exec grep -hF -- "$2" {} +) in
    *lineNoCov* | *tlaUNC*) echo red ;;
    *lineCov* | *tlaGNC*) echo covered ;;
  esac
}
