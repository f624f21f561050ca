// A comment gives the count of its line, with and without optimization.
#include <cstdio>

__device__ __forceinline__ void mark(volatile int *value) {
  *value = 7; // runs 25
}

template <typename T> __global__ void fill(volatile T *values, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x; // runs 128
  if (i >= count)
    return;
  values[i] = i; // runs 100
  if (i % 4 == 0)
    mark(values + i); // runs 25
  if (values[i] < 0)
    printf("no test comes here\n"); // runs 0
}

int main() {
  int *values;
  cudaMallocManaged(&values, 100 * sizeof(int));
  fill<<<2, 64>>>(values, 100);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  printf("%d\n", values[96] + values[97]);
}
