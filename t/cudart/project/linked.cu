#include <cstdio>

extern __device__ int total;
__device__ void step(int amount);

__global__ void count() {
  step(threadIdx.x);
#ifdef __CUDA_ARCH__
  if (threadIdx.x == 0) printf("compiled for %d\n", __CUDA_ARCH__);
#endif
}

int main() {
  int got = 0;
  count<<<1, 100>>>();
  cudaMemcpyFromSymbol(&got, total, sizeof got);
  return got != 4951;
}
