#!/bin/bash
# Every error of the assembler has a file and a line, and nothing is dropped.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

# refuses TEXT MESSAGE: TEXT follows a preamble of five lines.
refuses() {
  { preamble && printf '%b' "$1"; } >in.s
  fails "$2" 1 "nvptx-as: in.s:$2" nvptx-as --no-verify in.s
}

refuses '.global .u32 a;\nglobal .u32 b;\n' "7: expected a directive such as .global or .func, found 'global'"
refuses '.func f\n{\n\tret;\n' "6: unfinished function 'f': the input ends before its closing '}'"
refuses '.global .u32 a[2] = {1,' "6: unfinished variable 'a': the input ends before its ';'"
refuses '.global .u32 a\n.global .u32 b;\n' "6: unfinished variable 'a': another statement starts before its ';'"
refuses '.func f\n{\nld.u32 %r, [größe];\n}\n.global .u32 größe;\n' "8: the identifier 'größe' is not ASCII"
refuses '.func f\n{\nret\n}\n' "9: expected ';', found '}'"
refuses '\n/* open\n' "7: the comment has no closing '*/'"
refuses '.file 1 "open\n' '6: the string has no closing quote'
refuses '.func f\n{\n\0}\n' '8: a NUL byte'
refuses '.func f\n{\n\033[2J;\n}\n' "8: stray character '\\u{1b}'"
refuses '}\n' "6: expected a directive such as .global or .func, found '}'"
refuses '.func f;\n// BEGIN GLOBAL VAR DEF: cu' '7: unfinished marker line'

for case in '.text:missing .version directive' '.version x:malformed .version directive' \
  '.version 6.3:missing .target directive' '.version 6.3 .target 5:malformed .target directive'; do
  fails "${case#*:}" 1 "<stdin>:1: ${case#*:}" nvptx-none-as < <(printf %s "${case%:*}")
done
fails 'so is the preamble of a later module' 1 '<stdin>:7: missing .target' nvptx-none-as < <(preamble && printf '.version 6.3\n.func f;\n')
ok '--no-verify needs no preamble' nvptx-as --no-verify <<<'.func f;'
fails 'one input at most' 1 'too many input files' nvptx-as in.s in.s
fails 'a missing file' 1 'cannot read none.s: No such file' nvptx-as none.s
fails 'a folder' 1 'cannot read .: Is a directory' nvptx-as .

{ preamble && printf '.func ok;\n.func _Z1fv\n{\n\tmov.u32\t%%r, #;\n}\n'; } >in.s
fails "GCC's assembler names the function and quotes the line" 1 $'in.s:9: stray character \'#\'\n  in function _Z1fv (f())\n  | mov.u32 %r, #;' \
  nvptx-none-as in.s
{ preamble && printf '.entry k\n{\nret;\n'; } >in.s
fails 'also when the statement is unfinished' 1 $'\n  in kernel k\n  | .entry k' nvptx-none-as in.s
if [ -x "$PEERS/cuda13/bin/ptxas" ]; then
  { preamble && printf '.func f\n{\n.reg .u64 %%r;\nld.global.u64 %%r, [__stack_chk_guard];\n}\n'; } >in.s
  try nvptx-none-as --cuda-path="$PEERS/cuda13" in.s -o in.o
  has "and for ptxas's errors" "$err" $'\n  in function f\n  | ld.global.u64' 'hint: give -fno-stack-protector'
else
  skip "needs ptxas in \$PEERS/cuda13"
fi
ok "the host's flags do nothing" nvptx-none-as --noexecstack --gdwarf-5 -W --compress-debug-sections=zlib < <(preamble)
fails "unless they show that the host's was meant" 1 "it is shadowing the host's assembler" nvptx-none-as --64 in.s
is '-h and -V' "$(nvptx-as -h; nvptx-as -V)" "$(nvptx-as --help; nvptx-as --version)"
finish
