# shellcheck shell=bash
# Sourced after lib.sh by tests that make their own objects.

preamble() {
  printf '// BEGIN PREAMBLE\n.version 6.3\n.target sm_52\n.address_size 64\n// END PREAMBLE\n'
}

# module ITEM...: prints a module as GCC would. An item is one of
#   T:NAME[:CALLEE,...]  a function      W:NAME[:CALLEE,...]  a weak one     t:NAME[:CALLEE,...]  a static one
#   D:NAME               a variable      V:NAME               a weak one     d:NAME               a static one
#   U:NAME               a function's declaration             w:NAME  a weak one
#   K:NAME[:CALLEE,...]  a kernel, without a marker
module() {
  local item kind name callees callee
  local -A linkage=([T]='.visible ' [D]='.visible ' [W]='.weak ' [V]='.weak ' [w]='.weak ' [U]='.extern ')
  preamble
  for item; do
    IFS=: read -r kind name callees <<<"$item"
    local prefix=${linkage[$kind]:-}
    local marker="// BEGIN ${prefix:+GLOBAL }"
    case $kind in
      U | w) printf '%sFUNCTION DECL: %s\n%s.func %s;\n' "$marker" "$name" "$prefix" "$name" ;;
      D | V | d) printf '%sVAR DEF: %s\n%s.global .u32 %s[1];\n' "$marker" "$name" "$prefix" "$name" ;;
      *)
        if [ "$kind" = K ]; then
          printf '.visible .entry %s\n{\n' "$name"
        else
          printf '%sFUNCTION DEF: %s\n%s.func %s\n{\n' "$marker" "$name" "$prefix" "$name"
        fi
        for callee in ${callees//,/ }; do printf '{\ncall %s;\n}\n' "$callee"; done
        printf 'ret;\n}\n'
        ;;
    esac
  done
}

# object FILE ITEM...
object() {
  module "${@:2}" >"$1"
}

# definitions: the names that the markers of standard input define, in order, on one line.
definitions() {
  tr '\0' '\n' | sed -n 's/^.. BEGIN .*DEF: //p' | tr -d '\r' | paste -sd ' '
}

# without_table IMAGE: an image less its constructor module, whose wording is each linker's own,
# and in that module's place the functions that it lists.
without_table() {
  perl -0 -pe 'if (/^\.visible \.global \.u\d+ __CTOR_LIST__\[/m) {
    s{//.*}{}g; $_ = join("|", map { s/\s//gr } /_LIST__\[\d*\] =\s*\{(.*?)\}/sg) . "\0" }' "$1"
}
