// BEGIN PREAMBLE
	.version	7.3
	.target	sm_52
	.address_size 64
// END PREAMBLE

// BEGIN VAR DEF: $LC0
	.global .align 1 .u8 $LC0[10] = { 37, 100, 32, 37, 100, 32, 37, 100, 10, 0 };

// BEGIN GLOBAL FUNCTION DECL: main
.visible .func (.param.u32 %value_out) main (.param.u32 %in_ar0, .param.u64 %in_ar1);

// BEGIN GLOBAL FUNCTION DEF: main
.visible .func (.param.u32 %value_out) main (.param.u32 %in_ar0, .param.u64 %in_ar1)
{
	.reg.u32 %value;
	.local .align 8 .b8 %stack_ar[16];
	.reg.u64 %stack;
	cvta.local.u64 %stack, %stack_ar;
	.reg.u32 %r26;
	.reg.u32 %r27;
	.reg.u32 %r28;
	.reg.u64 %r29;
	.reg.u32 %r30;
	{
		.param.u32 %value_in;
		call (%value_in), walk;
		ld.param.u32	%r26, [%value_in];
	}
	{
		.param.u32 %value_in;
		call (%value_in), walk;
		ld.param.u32	%r27, [%value_in];
	}
	{
		.param.u32 %value_in;
		call (%value_in), stroll;
		ld.param.u32	%r28, [%value_in];
	}
		st.u32	[%stack+8], %r28;
		st.u32	[%stack+4], %r27;
		st.u32	[%stack], %r26;
		mov.u64	%r29, $LC0;
	{
		.param.u32 %value_in;
		.param.u64 %out_arg1;
		st.param.u64 [%out_arg1], %r29;
		.param.u64 %out_arg2;
		st.param.u64 [%out_arg2], %stack;
		call (%value_in), printf, (%out_arg1, %out_arg2);
		ld.param.u32	%r30, [%value_in];
	}
		mov.u32	%value, 0;
	st.param.u32	[%value_out], %value;
	ret;
}

// BEGIN GLOBAL FUNCTION DECL: walk
.extern .func (.param.u32 %value_out) walk;

// BEGIN GLOBAL FUNCTION DECL: stroll
.extern .func (.param.u32 %value_out) stroll;

// BEGIN GLOBAL FUNCTION DECL: printf
.extern .func (.param.u32 %value_out) printf (.param.u64 %in_ar0, .param.u64 %in_ar1);
