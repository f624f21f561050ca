// Five classic kernels, for NVRTC and for Clang without CUDA's headers. algorithms.sh checks them.

#ifndef __CUDACC_RTC__
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __threadfence __nvvm_membar_gl
#define atomicAdd(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define __shfl_down_sync(mask, value, delta) __nvvm_shfl_sync_down_i32(mask, value, delta, 31)
#endif

// An inclusive scan of the whole input. Each block scans its part in shared memory, and then waits
// for the total of the blocks before it.
__global__ void scan(int *values, int count, volatile int *totals, volatile int *ready, int *tickets) {
  extern __shared__ int part[];
  __shared__ int block, before;
  int t = threadIdx.x;
  if (t == 0) block = atomicAdd(tickets, 1);
  __syncthreads();
  int i = block * blockDim.x + t;
  part[t] = i < count ? values[i] : 0;
  for (int step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    int left = t >= step ? part[t - step] : 0;
    __syncthreads();
    part[t] += left;
  }
  if (t == blockDim.x - 1) {
    while (block > 0 && !ready[block - 1]) continue;
    __threadfence();
    before = block > 0 ? totals[block - 1] : 0;
    totals[block] = before + part[t];
    __threadfence();
    ready[block] = 1;
  }
  __syncthreads();
  if (i < count) values[i] = before + part[t];
}

struct Sizes {
  int rows, inner, columns;
};

template <int TILE> __global__ void product(const float *a, const float *b, float *c, Sizes n) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
  float sum = 0;
  for (int start = 0; start < n.inner; start += TILE) {
    left[y][x] = row < n.rows && start + x < n.inner ? a[row * n.inner + start + x] : 0;
    right[y][x] = column < n.columns && start + y < n.inner ? b[(start + y) * n.columns + column] : 0;
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  if (row < n.rows && column < n.columns) c[row * n.columns + column] = sum;
}
template __global__ void product<16>(const float *, const float *, float *, Sizes);

static __device__ int warp_sum(int value) {
  for (int delta = 16; delta > 0; delta /= 2) value += __shfl_down_sync(~0u, value, delta);
  return value;
}

__global__ void reduce(const int *values, int count, int *total) {
  __shared__ int sums[32];
  int sum = 0, t = threadIdx.x;
  for (int i = blockIdx.x * blockDim.x + t; i < count; i += gridDim.x * blockDim.x) sum += values[i];
  sum = warp_sum(sum);
  if (t % 32 == 0) sums[t / 32] = sum;
  __syncthreads();
  if (t >= 32) return;
  sum = warp_sum(t < blockDim.x / 32 ? sums[t] : 0);
  if (t == 0) atomicAdd(total, sum);
}

static __device__ void order(int &low, int &high, bool rising) {
  int a = low, b = high;
  if ((a > b) == rising) low = b, high = a;
}

// A bitonic sort. This does the stages from `first` to `last` as far as they lie within a block...
__global__ void sort_in_blocks(int *values, int first, int last) {
  extern __shared__ int part[];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  part[t] = values[i];
  for (int size = first; size <= last; size *= 2)
    for (int distance = (size < blockDim.x ? size : blockDim.x) / 2; distance > 0; distance /= 2) {
      __syncthreads();
      if (!(t & distance)) order(part[t], part[t + distance], !(i & size));
    }
  __syncthreads();
  values[i] = part[t];
}

// ...and this does one step between blocks.
__global__ void sort_across(int *values, int size, int distance) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (!(i & distance)) order(values[i], values[i + distance], !(i & size));
}

__global__ void histogram(const unsigned char *bytes, int count, unsigned *bins) {
  __shared__ unsigned own[256];
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) own[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) atomicAdd(&own[bytes[i]], 1u);
  __syncthreads();
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&bins[bin], own[bin]);
}
