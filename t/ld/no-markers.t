#!/bin/bash
# PTX from other compilers has no markers: its symbols come from its linkage directives.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

cat >other.ptx <<'END'
//
// Written as Clang and nvcc would.
//

.version 7.0
.target sm_75, debug
.address_size 64

	// .globl	kernel
.extern .func  (.param .b32 func_retval0) needed
(
	.param .b64 needed_param_0
)
;
.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
.visible .func second_name();
.extern .shared .align 16 .b8 dynamic[];
.extern .shared .align 4 .b8 sized[16];
.common .global .align 4 .u32 tentative;
.visible .const .align 4 .u32 one = 1, two = 2;
.global .align 1 .b8 _$_str[3] = {104, 105};
.pragma "nounroll";
.visible .func first_name()
{
	ret;
}
.alias second_name, first_name;
.weak .func helper() // a comment
{ ret; }
.visible .entry kernel(
	.param .u64 kernel_param_0
)
.maxntid 128, 1, 1
.minnctapersm 2
{
	.loc	1 4 0    // other.c:4:0
$L__func_begin0:
	{ // callseq 0
	call.uni 
	helper, 
	(
	);
	} // callseq 0
	ret;
}
	.file	1 "other.c"
	.section	.debug_abbrev
	{
.b8 1 // Abbreviation Code
.b8 0
	}
	.section	.debug_loc	{	}
END

symbols="d _\$_str,U __assertfail,T first_name,W helper,T kernel,U needed,D one,T second_name,U sized,V tentative,D two"
brief() {
  nvptx-nm "$@" | cut -c 18- | paste -sd ,
}
is 'nm' "$(brief other.ptx)" "$symbols"
ok 'as' nvptx-none-as other.ptx --no-verify -o other.o
is 'keeps the symbols' "$(brief other.o)" "$symbols"
ok 'and is idempotent' cmp other.o <(nvptx-none-as other.o)

ok 'ld needs nothing that is only declared' nvptx-ld other.o -o image
try nvptx-ld <(sed 's/helper, $/needed, sized, dynamic,/' other.ptx)
is 'it misses what is used, but not dynamic shared memory' "$(grep -o 'symbol.*' <<<"$err" | paste -sd ,)" 'symbol needed,symbol sized'
object needed.o T:needed
object user.o U:second_name T:user
printf '// BEGIN GLOBAL VAR DECL: tentative\n.extern .global .u32 tentative;\n' >>user.o
ar qcS libmixed.a needed.o other.o
is "it links with GCC's modules, both ways" "$(nvptx-ld -t user.o libmixed.a -o image)" $'user.o\nlibmixed.a(other.o)\nlibmixed.a(needed.o)'
fails 'a prototype without a body is a reference, also without .extern' 1 'unresolved symbol f' \
  nvptx-ld --gc-sections <<<'.func f(); .entry k() { call f; }'

if [ -x "$PEERS/cuda12/bin/ptxas" ]; then
  ok 'ptxas takes the object' "$PEERS/cuda12/bin/ptxas" -c --gpu-name sm_75 other.o -o other.cubin
else
  skip "needs ptxas in \$PEERS/cuda12"
fi
finish
