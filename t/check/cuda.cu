/* Mistakes in CUDA. lib.sh explains the marks. Each kernel runs on 2 blocks of 64 threads, with
   two buffers of 128 numbers and 256 bytes of dynamic shared memory. */
#include <__clang_cuda_builtin_vars.h>

#include "cases.h"

#define CASE(name) extern "C" __attribute__((global)) void name(int *a, int *b, int n)
#define __shared__ __attribute__((shared))
#define __device__ __attribute__((device))
#define atomicAdd __nvvm_atom_add_gen_i
#define T ((int)threadIdx.x)
#define I ((int)(blockIdx.x * 64 + threadIdx.x))

extern "C" __device__ void *malloc(unsigned long);
extern "C" __device__ void free(void *);
__attribute__((constant)) int weights[5] = {1, 2, 3, 2, 1};
extern __shared__ int dynamic[];

CASE(no_guard) {
  if (OR(true, I + 1 < n)) b[I] = a[I + 1]; // no_guard: out-of-bounds
}

CASE(negative) {
  if (OR(true, I > 0)) b[I] = a[I - 1]; // negative: out-of-bounds
}

CASE(small_tile) {
  __shared__ int tile[OR(48, 64)];
  tile[T] = a[I]; // small_tile: out-of-bounds
  __syncthreads();
  b[I] = tile[T / 2];
}

CASE(small_dynamic) {
  dynamic[T + OR(1, 0)] = T; // small_dynamic: out-of-bounds
}

CASE(constant) {
  b[I] = weights[T % OR(6, 5)]; // constant: out-of-bounds
}

CASE(local_array) {
  volatile int own[8];
  for (int i = 0; i < 8; i++) own[i] = i;
  b[I] = own[T % 8 - OR(7, 0)]; // local_array: out-of-bounds
}

__device__ __attribute__((noinline)) void lend(volatile int **out, int value) {
  volatile int own[16];
  own[value % 16] = value;
  *out = OR(own, *out);
}

CASE(returned_local) {
  volatile int *p = a;
  lend(&p, n);
  b[I] = *p; // returned_local: use-after-return
}

CASE(double_free) {
  void *volatile p = malloc(24);
  free(p);
  OR(free(p), ); // double_free: bad-free
}

CASE(unset_tile) {
  __shared__ int tile[64];
  if (T < OR(32, 64)) tile[T] = a[I];
  __syncthreads();
  b[I] = tile[63 - T] + a[I]; // unset_tile: unset-value
}

CASE(unset_counter) {
  __shared__ int count;
  if (OR(false, T == 0)) count = 0;
  __syncthreads();
  atomicAdd(&count, 1); // unset_counter: unset-value
}

CASE(reverse) {
  __shared__ int tile[64];
  tile[T] = T + 1; // reverse: race
  OR(, __syncthreads());
  b[I] = tile[63 - T]; // reverse: race
}

CASE(reused_tile) {
  __shared__ int tile[64];
  for (int round = 0; round < n / 64; round++) {
    tile[T] = T + round; // reused_tile: race
    __syncthreads();
    b[I] += tile[63 - T]; // reused_tile: race
    OR(, __syncthreads());
  }
}

CASE(early_histogram) {
  __shared__ int bins[64];
  bins[T] = 0;
  __syncthreads();
  atomicAdd(&bins[T * 7 % 64], 1); // early_histogram: race
  OR(, __syncthreads());
  b[I] = bins[T]; // early_histogram: race
}

CASE(across_blocks) {
  if (T == 0) OR(b[0] += 5, atomicAdd(b, 5)); // across_blocks: race
}

CASE(no_grid_barrier) {
  a[I] = I + 1; // no_grid_barrier: race
  __syncthreads();
  b[I] = a[I ^ OR(64, 32)]; // no_grid_barrier: race
}

CASE(early_return) {
  if (OR(T >= 40, false)) return;
  __syncthreads(); // early_return: absent-threads
  b[I] = 1;
}

CASE(wide_mask) {
  if (T % 32 < 16) b[I] = __nvvm_shfl_sync_down_i32(OR(~0u, 0xffff), T, 8, 15); // wide_mask: absent-threads
}

CASE(stuck) {
  if (OR(T % 2, true)) __nvvm_bar_warp_sync(~0u); // stuck: deadlock
  __syncthreads(); // stuck: deadlock
}

CASE(last_block) { // last_block: none
  __shared__ bool is_last;
  a[I] = I + 1;
  __nvvm_membar_gl();
  __syncthreads();
  if (T == 0) is_last = atomicAdd(b, 1) == 1;
  __syncthreads();
  if (is_last) b[T + 1] = a[T] + a[T + 64];
}

CASE(spin_lock) { // spin_lock: none
  if (T % 32) return;
  while (__nvvm_atom_cas_gen_i(a, 0, 1)) {}
  __nvvm_membar_gl();
  b[0] += I + 1;
  __nvvm_membar_gl();
  __nvvm_atom_xchg_gen_i(a, 0);
}

CASE(flag) { // flag: none
  volatile int *ready = a + blockIdx.x;
  if (T == 32) b[blockIdx.x] = 7, __nvvm_membar_cta(), *ready = 1;
  if (T == 0) {
    while (!*ready) {}
    b[2 + blockIdx.x] = b[blockIdx.x];
  }
}

CASE(neighbours) { // neighbours: none
  ((char *)b)[T * 2 + blockIdx.x] = I + 1;
}

CASE(producer) { // producer: none
  __shared__ int tile[32];
  if (T < 32) {
    tile[T] = T + 1;
    asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    b[I] = tile[T - 32];
  }
}
