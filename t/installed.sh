# shellcheck shell=bash

# check_pipeline NAME FOLDER: the commands in FOLDER, and no others, build and run the demo.
check_pipeline() {
  local file missing=()
  for file in "$ROOT"/filters/*.rs; do
    file=$(basename "$file" .rs)
    [[ $("$2/$file" --version) == "$file "* ]] || missing+=("$file")
  done
  is "$1: every command is there" "${missing[*]}" ''
  is "$1: the pipeline runs" \
    "$(cat "$T"/demo/*.s | "$2/nvptx-as" --no-verify | "$2/nvptx-ld" | "$2/nvptx-run" --device=cpu - world; echo $?)" \
    $'hello, world\nthere are 1229 primes below 10000\n1'
}

# check_readme: the commands in the README's console blocks print what it shows, where `...` stands for any text.
# They run in the working folder, with the commands on PATH and the tree in $PREFIX.
check_readme() {
  local index line lacks_gcc PATH=${PEERS:+$PEERS/nvcc/bin:}$PATH
  mkdir t
  cp -r "$T/demo" t
  if [ -z "$EMULATOR" ] && command -v x86_64-linux-gnu-accel-nvptx-none-gcc-12 >/dev/null; then
    # Its table of offloaded code draws a warning from the host's linker in a PIE.
    # shellcheck disable=SC2317 # The examples call it.
    gcc() { gcc-12 -no-pie "$@"; }
  else
    lacks_gcc=1
  fi

  local commands=() outputs=() fence=$'\x60\x60\x60'
  while IFS= read -r line; do
    case $line in
      '$ '*) commands+=("${line#'$ '}") outputs+=('') ;;
      "$fence"*) ;;
      *) outputs[-1]+=$line$'\n' ;;
    esac
  done < <(sed -n "/^${fence}console/,/^$fence\$/p" "$ROOT/README.md")

  for index in "${!commands[@]}"; do
    if [[ -n ${lacks_gcc-} && ${commands[index]} == *sum* ]]; then
      skip 'needs gcc-12-offload-nvptx'
      continue
    fi
    if [[ ${commands[index]} == *scale* ]] && { [ -n "$EMULATOR" ] || ! command -v nvcc >/dev/null; }; then
      skip 'needs nvcc'
      continue
    fi
    if [[ ${commands[index]} == *genhtml* ]] && ! command -v genhtml >/dev/null; then
      skip 'needs lcov'
      continue
    fi
    eval "${commands[index]}" >printed 2>&1
    perl -0777 -e '$shown = quotemeta shift; $shown =~ s/(\\\.){3}/.*/g; exit(<STDIN> !~ /\A$shown\z/s)' "${outputs[index]}" <printed
    result $? "${commands[index]}" "shown: ${outputs[index]}" "printed: $(cat printed)"
  done
  ok 'each job has its example' test "${#commands[@]}" -ge 9
}
