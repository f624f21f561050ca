// BEGIN PREAMBLE
	.version	7.3
	.target	sm_52
	.address_size 64
// END PREAMBLE

// BEGIN VAR DEF: $LC0
	.global .align 1 .u8 $LC0[11] = { 104, 101, 108, 108, 111, 44, 32, 37, 115, 10, 0 };

// BEGIN VAR DEF: $LC1
	.global .align 1 .u8 $LC1[30] = { 116, 104, 101, 114, 101, 32, 97, 114, 101, 32, 37, 100, 32, 112, 114, 105, 109, 101, 115, 32, 98, 101, 108, 111, 119, 32, 37, 100, 10, 0 };

// BEGIN GLOBAL FUNCTION DECL: main
.visible .func (.param.u32 %value_out) main (.param.u32 %in_ar0, .param.u64 %in_ar1);

// BEGIN GLOBAL FUNCTION DEF: main
.visible .func (.param.u32 %value_out) main (.param.u32 %in_ar0, .param.u64 %in_ar1)
{
	.reg.u32 %value;
	.reg.u32 %ar0;
	ld.param.u32 %ar0, [%in_ar0];
	.reg.u64 %ar1;
	ld.param.u64 %ar1, [%in_ar1];
	.local .align 8 .b8 %stack_ar[16];
	.reg.u64 %stack;
	cvta.local.u64 %stack, %stack_ar;
	.reg.u64 %r24;
	.reg.u32 %r25;
	.reg.u64 %r26;
	.reg.u32 %r27;
	.reg.u64 %r33;
	.reg.u64 %r34;
	.reg.u64 %r35;
	.reg.u64 %r38;
	.reg.u64 %r46;
	.reg.u32 %r48;
	.reg.u64 %r49;
	.reg.pred %r50;
	.reg.u32 %r53;
	.reg.u64 %r54;
	.reg.u64 %r55;
	.reg.u64 %r56;
	.reg.u64 %r58;
	.reg.u32 %r59;
	.reg.pred %r61;
	.reg.u16 %r62;
	.reg.u32 %r63;
	.reg.pred %r64;
	.reg.u16 %r65;
	.reg.pred %r67;
	.reg.u32 %r69;
	.reg.pred %r70;
	.reg.pred %r71;
	.reg.u64 %r72;
	.reg.u32 %r73;
	.reg.u32 %r74;
	.reg.u64 %r77;
	.reg.u32 %r78;
		mov.u32	%r48, %ar0;
		mov.u64	%r49, %ar1;
		setp.le.s32	%r50, %r48, 1;
	@%r50	bra	$L2;
		add.u64	%r38, %r49, 8;
		add.u32	%r53, %r48, -2;
		cvt.u64.u32	%r54, %r53;
		shl.b64	%r55, %r54, 3;
		add.u64	%r56, %r49, 16;
		add.u64	%r46, %r55, %r56;
		mov.u64	%r77, $LC0;
$L3:
		ld.u64	%r58, [%r38];
		st.u64	[%stack], %r58;
	{
		.param.u32 %value_in;
		.param.u64 %out_arg1;
		st.param.u64 [%out_arg1], %r77;
		.param.u64 %out_arg2;
		st.param.u64 [%out_arg2], %stack;
		call (%value_in), printf, (%out_arg1, %out_arg2);
		ld.param.u32	%r59, [%value_in];
	}
		add.u64	%r38, %r38, 8;
		setp.ne.u64	%r61, %r38, %r46;
	@%r61	bra	$L3;
$L2:
		cvta.global.u64	%r35, composite;
		add.u64	%r34, %r35, 2;
		mov.u64	%r33, 2;
		mov.u32	%r25, 0;
		mov.u32	%r78, 1;
$L7:
		ld.u8	%r63, [%r34];
		cvt.s16.s8	%r62, %r63;
		setp.ne.u16	%r64, %r62, 0;
	@%r64	bra	$L4;
		add.u32	%r25, %r25, 1;
		cvt.u16.u64	%r65, %r33;
		mul.wide.s16	%r27, %r65, %r65;
		setp.gt.s32	%r67, %r27, 9999;
	@%r67	bra	$L4;
		cvt.s64.s32	%r26, %r27;
		add.u64	%r24, %r26, %r35;
$L6:
		st.u8	[%r24], %r78;
		add.u64	%r26, %r26, %r33;
		add.u64	%r24, %r24, %r33;
		cvt.u32.u64	%r69, %r26;
		setp.le.s32	%r70, %r69, 9999;
	@%r70	bra	$L6;
$L4:
		add.u64	%r33, %r33, 1;
		add.u64	%r34, %r34, 1;
		setp.ne.u64	%r71, %r33, 10000;
	@%r71	bra	$L7;
		mov.u32	%r73, 10000;
		st.u32	[%stack+4], %r73;
		st.u32	[%stack], %r25;
		mov.u64	%r72, $LC1;
	{
		.param.u32 %value_in;
		.param.u64 %out_arg1;
		st.param.u64 [%out_arg1], %r72;
		.param.u64 %out_arg2;
		st.param.u64 [%out_arg2], %stack;
		call (%value_in), printf, (%out_arg1, %out_arg2);
		ld.param.u32	%r74, [%value_in];
	}
		add.u32	%value, %r48, -1;
	st.param.u32	[%value_out], %value;
	ret;
}

// BEGIN VAR DEF: composite
	.global .align 1 .u8 composite[10000];

// BEGIN GLOBAL FUNCTION DECL: printf
.extern .func (.param.u32 %value_out) printf (.param.u64 %in_ar0, .param.u64 %in_ar1);
