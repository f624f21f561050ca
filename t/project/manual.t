#!/bin/bash
# Each command's --help and --version keep their form, and its man page has exactly its flags
# and examples that work.
. "$(dirname "$0")/../lib.sh"

help_flags() {
  "$1" --help | perl -ne 'next unless /^  (-\S.*?)(?:  |$)/; print "$_\n" for map { /^(-[^=\[ ]+)/ } split /, /, $1' | sort -u
}

# The flags that head an item of a list.
page_flags() {
  perl -ne 'next unless /^\.It Fl /; s/\\&//g; s/\\-/-/g; print "-$_\n" for /\bFl ([^\s=]+)/g' "$1" | sort -u
}

for source in "$ROOT"/filters/*.rs; do
  command=$(basename "$source" .rs)
  page=$ROOT/man/${command/none-/}.1
  is "$command --help" "$("$command" --help | head -n 1 | cut -d ' ' -f 1,2)" "Usage: $command"
  is "$command --version" "$("$command" --version | cut -d ' ' -f 1)" "$command"
  fails "$command refuses an unknown flag" 1 "Usage: $command " "$command" --no-such-flag </dev/null
  is "its page has its flags" "$(page_flags "$page")" "$(help_flags "$command")"
  has 'and the usual sections' "$(cat "$page")" '.Sh EXIT STATUS' '.Sh ENVIRONMENT' '.Sh EXAMPLES'
done
for command in nvptx-{arch,clcc,extract,verify}; do
  is "$command takes -h and -V" "$($command -h; $command -V)" "$($command --help; $command --version)"
done
is 'the launcher also takes -h and -V' "$(nvptx-run -h; nvptx-run -V)" "$(nvptx-run --help; nvptx-run --version)"

cp "$T"/demo/*.s .
for name in start hello; do nvptx-as --no-verify "$name.s" -o "$name.o"; done
for page in nvptx-{as,ld,nm,extract}.1 nvptx-filters.7; do
  while read -r example; do
    ok "$page: $example" eval "$example" </dev/null
  done < <(sed -n '/^\.Sh EXAMPLES/,$s/^\.Dl //p' "$ROOT/man/$page")
done
finish
