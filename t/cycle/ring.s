// BEGIN PREAMBLE
	.version	7.3
	.target	sm_52
	.address_size 64
// END PREAMBLE

// BEGIN GLOBAL FUNCTION DECL: walk
.visible .func (.param.u32 %value_out) walk;

// BEGIN GLOBAL FUNCTION DEF: walk
.visible .func (.param.u32 %value_out) walk
{
	.reg.u32 %value;
	.local .align 16 .b8 %frame_ar[16];
	.reg.u64 %frame;
	cvta.local.u64 %frame, %frame_ar;
	.reg.u64 %r22;
	.reg.u64 %r23;
	.reg.u32 %r25;
	.reg.u64 %r26;
	.reg.u64 %r29;
	.reg.u32 %r31;
	.reg.u64 %r34;
	.reg.u64 %r35;
	.reg.u32 %r36;
	.reg.u64 %r37;
	.reg.u64 %r38;
	.reg.u32 %r39;
	.reg.u32 %r42;
	.reg.u32 %r43;
		cvta.global.u64	%r34, alone;
		st.u64	[%frame], %r34;
		cvta.global.u64	%r35, first;
		st.u64	[%frame+8], %r35;
		ld.u64	%r22, [%frame];
		ld.u64	%r23, [%r22];
		ld.u32	%r36, [%r23+8];
		add.u32	%r25, %r36, 1;
		st.u32	[%r23+8], %r25;
		ld.u64	%r26, [%frame+8];
		ld.u64	%r37, [%r26];
		ld.u64	%r38, [%r37];
		ld.u64	%r29, [%r38];
		ld.u32	%r39, [%r29+8];
		add.u32	%r31, %r39, 1;
		st.u32	[%r29+8], %r31;
		shl.b32	%r42, %r31, 2;
		add.u32	%r43, %r42, %r31;
		vadd.u32.u32.u32.add	%value, %r25, %r43, %r43;
	st.param.u32	[%value_out], %value;
	ret;
}

// BEGIN VAR DEF: second
	.global .align 8 .u64 second[2] = { generic(first) };

// BEGIN VAR DEF: first
	.global .align 8 .u64 first[2] = { generic(third) };

// BEGIN VAR DEF: third
	.global .align 8 .u64 third[2] = { generic(second) };

// BEGIN VAR DEF: alone
	.global .align 8 .u64 alone[2] = { generic(alone) };
