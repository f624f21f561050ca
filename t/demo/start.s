// BEGIN PREAMBLE
	.version	7.3
	.target	sm_52
	.address_size 64
// END PREAMBLE

// BEGIN GLOBAL FUNCTION DECL: printf
.visible .func (.param.u32 %value_out) printf (.param.u64 %in_ar0, .param.u64 %in_ar1);

// BEGIN GLOBAL FUNCTION DEF: printf
.visible .func (.param.u32 %value_out) printf (.param.u64 %in_ar0, .param.u64 %in_ar1)
{
	.reg.u32 %value;
	.reg.u64 %ar0;
	ld.param.u64 %ar0, [%in_ar0];
	.reg.u64 %args;
	ld.param.u64 %args, [%in_ar1];
	.reg.u64 %r24;
	.reg.u32 %r28;
		mov.u64	%r24, %ar0;
	{
		.param.u32 %value_in;
		.param.u64 %out_arg1;
		st.param.u64 [%out_arg1], %r24;
		.param.u64 %out_arg2;
		st.param.u64 [%out_arg2], %args;
		call (%value_in), vprintf, (%out_arg1, %out_arg2);
		ld.param.u32	%r28, [%value_in];
	}
		mov.u32	%value, %r28;
	st.param.u32	[%value_out], %value;
	ret;
}

// BEGIN GLOBAL FUNCTION DECL: __main
.visible .entry __main (.param.u64 %in_ar0, .param.u32 %in_ar1, .param.u64 %in_ar2);

// BEGIN GLOBAL FUNCTION DEF: __main
.visible .entry __main (.param.u64 %in_ar0, .param.u32 %in_ar1, .param.u64 %in_ar2)
{
	.reg.u64 %ar0;
	ld.param.u64 %ar0, [%in_ar0];
	.reg.u32 %ar1;
	ld.param.u32 %ar1, [%in_ar1];
	.reg.u64 %ar2;
	ld.param.u64 %ar2, [%in_ar2];
	.reg.u64 %r23;
	.reg.u32 %r24;
	.reg.u64 %r25;
	.reg.u32 %r28;
		mov.u64	%r23, %ar0;
		mov.u32	%r24, %ar1;
		mov.u64	%r25, %ar2;
	{
		.param.u32 %value_in;
		.param.u32 %out_arg1;
		st.param.u32 [%out_arg1], %r24;
		.param.u64 %out_arg2;
		st.param.u64 [%out_arg2], %r25;
		call (%value_in), main, (%out_arg1, %out_arg2);
		ld.param.u32	%r28, [%value_in];
	}
		st.u32	[%r23], %r28;
	ret;
}

// BEGIN GLOBAL FUNCTION DECL: vprintf
.extern .func (.param.u32 %value_out) vprintf (.param.u64 %in_ar0, .param.u64 %in_ar1);

// BEGIN GLOBAL FUNCTION DECL: main
.extern .func (.param.u32 %value_out) main (.param.u32 %in_ar0, .param.u64 %in_ar1);
