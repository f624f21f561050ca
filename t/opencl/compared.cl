/* Kernels whose results t/launch/opencl.t compares with those of another OpenCL implementation. */

__kernel void work_items(__global uint *out) {
  size_t place = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
  uint digits = get_work_dim();
  for (uint axis = 0; axis < 3; axis++)
    digits = (((digits * 5 + get_group_id(axis)) * 5 + get_num_groups(axis)) * 5 + get_local_id(axis)) * 5 +
             get_local_size(axis) + get_global_offset(axis);
  out[place] = digits;
}

__kernel void sums(__global const int *values, __local int *part, __global int *out) {
  size_t t = get_local_id(0);
  part[t] = values[get_global_id(0)];
  for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < step) part[t] += part[t + step];
  }
  if (t == 0) out[get_group_id(0)] = part[0];
}

__kernel void histogram(__global const uchar *bytes, __global uint *bins) {
  __local uint own[16];
  size_t t = get_local_id(0);
  if (t < 16) own[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&own[bytes[get_global_id(0)] % 16]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (t < 16) atomic_add(&bins[t], own[t]);
}

__constant int primes[4] = {2, 3, 5, 7};

__kernel void integers(__global int4 *values, __constant int *table, int4 factors, char shift) {
  size_t i = get_global_id(0);
  int4 v = values[i] * factors - 1000 * shift;
  int4 bits = rotate(v, v.wzyx) ^ popcount(v) ^ clz(v) << 8;
  values[i] = add_sat(bits, mul_hi(bits, v * 99991)) + convert_int4(convert_char4_sat(v)) + v / primes[i % 4] + table[i % 8];
}

/* OpenCL fixes these to the last bit. */
__kernel void exact(__global const float *x, __global float *singles, __global double *doubles) {
  size_t i = get_global_id(0);
  float a = x[i] - 100.5f;
  singles[i] = fma(a, 0.1f, rint(a * 0.37f)) + fmin(fabs(a), 30.0f);
  doubles[i] = sqrt(fabs((double)a)) / 7.0;
}

__kernel void functions(__global float *x) {
  float a = x[get_global_id(0)] + 1;
  x[get_global_id(0)] = 3 + sin(a) + cos(a * 1000) + exp(a / 100) + log(a) + pow(a, 0.3f) + atan2(a, 50) + rsqrt(a);
}

__kernel void print(int n) {
  printf("%d %v4hld %.2v2hlf %s\n", n, (int4)(n, -2, 3, 4), (float2)(0.5f, n), "done");
}
