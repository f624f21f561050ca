#include <cstdio>

__global__ void scale(float *values, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef OVERRUN
  if (i <= count) values[i] = 2 * i;
#else
  if (i < count) values[i] = 2 * i;
#endif
}

int main() {
  const int count = 1000;
  float *values, last;
  cudaMalloc(&values, count * sizeof(float));
  scale<<<4, 256>>>(values, count);
  if (cudaMemcpy(&last, values + count - 1, sizeof last, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  printf("the last value is %g\n", last);
  cudaFree(values);
}
