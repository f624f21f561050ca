// It needs over 64 registers for each thread, so a block cannot have 1,024.
extern "C" __global__ void churn(double *data, int rounds) {
  double r[48], sum = 0;
#pragma unroll
  for (int i = 0; i < 48; i++) r[i] = data[i];
  for (int k = 0; k < rounds; k++)
#pragma unroll
    for (int i = 0; i < 48; i++) r[i] = r[i] * r[(i + 7) % 48] + k;
#pragma unroll
  for (int i = 0; i < 48; i++) sum += r[i];
  data[64 + threadIdx.x] = sum;
}

// It has no variables on the stack, but keeps four doubles there during each call.
__device__ __noinline__ double walk(const int *p, int n) {
  if (n == 0) return p[0];
  double a = p[n & 31] * 1.5, b = p[(n + 1) & 31] * 2.5, c = p[(n + 2) & 31] * 3.5, d = p[(n + 3) & 31] * 4.5;
  double r = walk(p, n - 1);
  return ((r * a + b) * r + c) * r + d;
}

extern "C" __global__ void deep(const int *p, double *out, int n) { *out = walk(p, n); }
