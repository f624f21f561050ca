// BEGIN PREAMBLE
.version 6.0
.target sm_52
.address_size 64
// END PREAMBLE

// The assembler moves lines, and the message of ptxas must still name line 12.
// BEGIN GLOBAL FUNCTION DEF: wrong
.visible .func wrong
{
	.reg.u32 %r1;
	mov.u32 %r1, %undeclared;
	ret;
}
