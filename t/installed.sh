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
    "$(cat "$T"/demo/*.s | "$2/nvptx-as" --no-verify | "$2/nvptx-ld" | "$2/nvptx-run" --device=cpu - world)" \
    $'hello, world\nthere are 1229 primes below 10000'
}
