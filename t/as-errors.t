#!/bin/bash
# Every error of the assembler has a file and a line, and nothing is dropped.
. "$(dirname "$0")/lib.sh"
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
finish
