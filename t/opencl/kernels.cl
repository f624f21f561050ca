#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__constant float weights[4] = {0.1f, 0.2f, 0.3f, 0.4f};

float wave(float x) { return sin(x) + pow(x, 2.5f) + weights[(int)x & 3]; }

__kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void reduce(__global const float4 *in, __global float *out, __global int *groups) {
  __local float partial[64];
  size_t lane = get_local_id(0);
  partial[lane] = wave(dot(in[get_global_id(0) - get_global_offset(0)], (float4)(1)));
  for (size_t step = 32; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < step) partial[lane] += partial[lane + step];
  }
  if (lane == 0) out[atomic_inc(groups)] = partial[0];
}

__kernel void natives(__global float *a, __global float2 *b, __global double *d) {
  a[0] = native_sin(a[0]) + native_cos(a[1]) + native_tan(a[2]) + native_exp(a[3]) + native_exp2(a[4]);
  a[1] = native_exp10(a[5]) + native_log(a[6]) + native_log2(a[7]) + native_log10(a[8]);
  a[2] = native_powr(a[9], a[10]) + native_sqrt(a[11]) + native_rsqrt(a[12]) + native_recip(a[13]);
  a[3] = half_sin(a[14]) + half_exp(a[15]) + half_log(a[16]) + half_powr(a[17], a[18]);
  b[0] = native_sin(b[1]) + native_divide(b[2], b[3]);
  d[0] = log(d[0]) + sqrt(d[1]) + __OPENCL_VERSION__;
}
