#!/bin/bash
# Aliases mean what they do in ELF, though ptxas and nvlink know only the simplest.
. "$(dirname "$0")/../lib.sh"
. "$T/ld/lib.sh"

# program NAME STATUS MODULE...
program() {
  ptx "${@:3}" >program.s
  assembles "$1" program.s program.o
  exits "$1" "$2" program.o
}

# alias_of NAME TARGET [LINKAGE]
alias_of() {
  echo "$(declares "$1" "${3-.visible}") .alias $1, $2;"
}

for case in alias-chain:7 alias-to-weak:7 alias-weak-overridden:9; do
  assembles "${case%:*}" "$T/ld/${case%:*}.ptx" case.o
  exits "${case%:*}" "${case#*:}" case.o
done
exits 'with --gc-sections' 7 --gc-sections "$T/ld/alias-chain.ptx"

program 'an alias keeps its body when the weak name is overridden' 7 \
  "$(gives base 7 .weak) $(alias_of other base) $(main_calling other)" "$(gives base 9)"
program 'while that name means the strong one' 9 \
  "$(gives base 7 .weak) $(alias_of other base) $(main_calling base)" "$(gives base 9)"
program 'a global alias of a static, from another module' 7 \
  "$(gives base 7 '') $(alias_of other base)" "$(declares other) $(gives base 1 '') $(main_calling other)"
program "a static alias does not clash with another module's global" 7 \
  "$(gives base 7) $(alias_of mine base '') $(main_calling mine)" "$(gives mine 9)"
program 'the first of two weak aliases wins' 7 \
  "$(gives one 7) $(alias_of hook one .weak)" "$(gives two 9) $(alias_of hook two .weak) $(main_calling hook)"
program 'a weak alias of a static is overridden too' 9 \
  "$(gives base 7 '') $(alias_of hook base .weak) $(main_calling hook)" "$(gives hook 9)"
program 'two modules with the same weak function and alias' 7 \
  "$(gives base 7 .weak) $(alias_of other base .weak)" "$(gives base 7 .weak) $(alias_of other base .weak)" \
  "$(declares other) $(main_calling other)"
program 'an alias and its weak function have one address' 3 "$(gives base 7 .weak) $(alias_of other base)
  $(main_with 'mov.u64 %p, base; mov.u64 %q, other; setp.eq.u64 %c, %p, %q; selp.u32 %r, 3, 0, %c;')"
program 'an unused alias of a used function' 7 "$(gives base 7) $(alias_of other base) $(main_calling base)"
has 'is still there for a later link' "$(nvptx-nm image)" 'T other'
ptx "$(gives other 9) $(declares base) $(main_calling other)" "$(gives base 7) $(alias_of other base)" >twice.o
exits 'an alias that --allow-multiple-definition overrides' 9 --allow-multiple-definition twice.o

ptx "$(gives base 7) $(alias_of other base)" "$(declares other) $(main_calling other)" >plain.o
ok 'an alias that works is left alone' cmp plain.o <(nvptx-ld plain.o | tr -d '\0')

cat >gcc.o <<END
// BEGIN PREAMBLE
$(ptx '// END PREAMBLE')
// BEGIN FUNCTION DECL: ret
$(declares ret '')
// BEGIN GLOBAL FUNCTION DECL: other
$(declares other .visible)
// BEGIN GLOBAL FUNCTION DEF: other
.alias other,ret;
// BEGIN FUNCTION DEF: ret
$(gives ret 7 '')
END
ptx "$(declares other) $(main_calling other)" >user.o
exits "GCC's alias of a static that is named like an opcode" 7 gcc.o user.o
is 'its markers follow' "$(nvptx-nm image | cut -c 18- | sed 's/body.*//' | paste -sd ,)" 'T __main,T other,t ret$'

ptx "$(declares base) $(alias_of other base)" "$(gives base 7)" >foreign.o
fails "an alias of another module's function" 1 'foreign.o[1]:4: the alias other leads to no function' nvptx-ld foreign.o
ptx "$(alias_of a b) $(alias_of b a)" >cycle.o
fails 'a cycle of aliases' 1 'cycle.o:4: the alias a leads to no function' nvptx-ld cycle.o

# This ptxas only keeps what it is given.
cp "$T/ld/alias-chain.ptx" chain.s
mkdir keeper
printf '#!/bin/sh\ncat >"%s/given"\n' "$PWD" >keeper/ptxas
chmod +x keeper/ptxas
PATH=$PWD/keeper:$PATH nvptx-as chain.s -o chain.o
has 'ptxas judges the aliases as they will be linked' "$(cat given)" '.alias top, base;'
if [ -x "$PEERS/cuda13/bin/ptxas" ]; then
  sed -i 's/ld.param.u32/ld.wrong.u32/' chain.s
  fails 'and the rest at its own line' 1 "chain.s:$(grep -n ld.wrong chain.s | cut -d : -f 1): " \
    nvptx-as --cuda-path="$PEERS/cuda13" chain.s
else
  skip "needs ptxas in \$PEERS/cuda13"
fi
finish
