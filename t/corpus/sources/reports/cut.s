// BEGIN PREAMBLE
.version 6.0
.target sm_52
.address_size 64
// END PREAMBLE

// The file ends in the middle of a function, as when the disk was full.
// nvptx-tools crashes on it.

// BEGIN FUNCTION DEF: place$constprop$0
.func place$constprop$0
{
	.reg.u32 %r1;
	mov.u32 %r1,
