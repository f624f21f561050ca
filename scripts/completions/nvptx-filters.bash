# shellcheck shell=bash
# Completion for bash. It asks the command itself, so it fits whichever release is installed.

# The spelling of each flag, one a line: "-o, --output=FILE".
_nvptx_filters_spellings() {
  "$1" --help 2>/dev/null | sed -n 's/^  \(-\([^ ]\| [^ ]\)*\).*/\1/p'
}

# _nvptx_filters_targets COMMAND WORD: completes the last target of a list such as sm_75,sm_8.
_nvptx_filters_targets() {
  local targets
  targets=$("${1%nvptx-*}nvptx-arch" --list 2>/dev/null | cut -d ' ' -f 1)
  mapfile -t COMPREPLY < <(compgen -P "${2%"${2##*,}"}" -W "$targets" -- "${2##*,}")
}

# _nvptx_filters_value COMMAND FLAG WORD: completes the flag's value, or fails if it takes none.
_nvptx_filters_value() {
  local spelling choices
  while read -r spelling; do
    [[ ,${spelling//[=[ ]/,}, == *,"$2",* ]] || continue
    case ${spelling##*, } in
      *[=\ ]DIR)
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -d -- "$3")
        ;;
      *[=\ ]FILE | *[=\ ]PATH) return ;;
      *'['*) return 1 ;;
      *[=\ ]TARGET | *[=\ ]TARGETS) _nvptx_filters_targets "$1" "$3" ;;
      *[=\ ]*)
        # A command answers a wrong word with the right ones; --help keeps it from doing any work.
        choices=$("$1" "$2" '?' --help 2>&1 >/dev/null | sed -n 's/.*expected one of //p')
        mapfile -t COMPREPLY < <(compgen -W "${choices//,/}" -- "$3")
        ;;
      *) return 1 ;;
    esac
    compopt +o default 2>/dev/null
    return 0
  done < <(_nvptx_filters_spellings "$1")
  return 1
}

_nvptx_filters() {
  local command=${1/#\~\//$HOME/} word=$2 flag=$3 names
  COMPREPLY=()
  # Bash makes three words of --flag=value.
  if [ "$flag" = = ]; then
    flag=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  if [[ $flag == -?* ]] && _nvptx_filters_value "$command" "$flag" "$word"; then
    return
  fi
  if [[ $word == -* ]]; then
    names=$(_nvptx_filters_spellings "$command" | sed 's/, /\n/g' | sed 's/[=[ ].*//')
    mapfile -t COMPREPLY < <(compgen -W "$names" -- "$word")
  elif [[ $command == *nvptx-arch && $word == sm* ]]; then
    _nvptx_filters_targets "$command" "$word"
  fi
}

complete -o default -F _nvptx_filters nvptx-{,none-}{as,ld,nm,run} nvptx-{arch,clcc,emulate,extract,launch,verify}
