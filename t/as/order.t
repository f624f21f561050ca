#!/bin/bash
# The assembler puts declarations first, then variables after those they name, then bodies.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

{
  preamble
  cat <<'END'
// BEGIN GLOBAL FUNCTION DEF: f
.visible .func (.param.u32 %out) f (.param.u64 %in)
{
	.reg.u32 %r<3>;
	.file 2 "inner.c"
	.loc 2 7 1
$L1:	@!%p	bra	$L1;	// again
	/* one
	   two */
	{ .reg.b32 %t; mov.b64 %x, { %a, %b }; }
	ret;
}
// BEGIN VAR DEF: a
	.global .align 8 .u64 a[3] = { generic(c), generic(b) + 8, g };
//:VAR_MAP "b"
// BEGIN VAR DEF: b
	.const .u32 b[1] = { -1 };
.global .u32 c;
//:FUNC_MAP "f", 0, 0x20
.shared .u8 s[4];
.extern .func g (.param.u32 %a, .param.u32 %b);
// the end
END
} >in.s

cat >expected.o <<'END'
// BEGIN PREAMBLE
.version 6.3
.target sm_52
.address_size 64
.file 2 "inner.c"
//:VAR_MAP "b"
//:FUNC_MAP "f", 0, 0x20
.shared .u8 s[4];
.extern .func g (.param .u32 %a, .param .u32 %b);
.global .u32 c;
// BEGIN VAR DEF: b
.const .u32 b[1] =
{-1 };
// BEGIN VAR DEF: a
.global .align 8 .u64 a[3] =
{generic(c),generic(b) + 8,g };
// END PREAMBLE
// BEGIN GLOBAL FUNCTION DEF: f
.visible .func (.param .u32 %out) f (.param .u64 %in)
{
.reg .u32 %r<3>;
.loc 2 7 1
$L1:
@!%p bra $L1;
// again
// one
//	   two 
{.reg .b32 %t;
mov.b64 %x,{ %a,%b };
}
ret;
}
// the end
END

as=(nvptx-as --no-verify)
is 'a named file' "$("${as[@]}" in.s)" "$(cat expected.o)"
ok 'a pipe' cmp <("${as[@]}" < <(cat in.s)) expected.o
ok 'assembling again changes nothing' cmp <("${as[@]}" expected.o) expected.o
ok 'concatenated modules are assembled one by one' \
  cmp <(cat in.s "$T/demo/hello.s" in.s | "${as[@]}") <(cat expected.o <("${as[@]}" "$T/demo/hello.s") expected.o)
ok "GCC's flags are taken" nvptx-none-as --no-verify -I. -I x --traditional-format --save-temps -m sm_35 -o out.o in.s
ok 'and give the same object' cmp out.o expected.o
is 'empty input gives empty output' "$(nvptx-as --verify </dev/null; echo "[$?]")" '[0]'

is 'a function that a later variable names gets a prototype' \
  "$(printf '.visible .func f (.param .u32 a)\n{\n}\n.global .u64 p = f;\n' | "${as[@]}" | head -n 2)" \
  $'.visible .func f (.param .u32 a);\n.global .u64 p ='
is 'a string keeps its meaning, in a spelling that ptxas takes' \
  "$(printf '%s\n' '.file 1 "a\\b\"c\303é" // é' | "${as[@]}" | "${as[@]}")" \
  '.file 1 "a\\b\042c\303\303\251"'$'\n''// \303\251'
is 'a block comment becomes no marker' "$(printf '/*: a\n BEGIN VAR DEF: b*/' | "${as[@]}")" $'// : a\n//  BEGIN VAR DEF: b'
finish
