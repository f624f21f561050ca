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
  if (T == 0) is_last = atomicAdd(b, 1) == 1, __nvvm_membar_gl();
  __syncthreads();
  if (is_last) b[T + 1] = a[T] + a[T + 64];
}

/* Thread 0 of each block counts, between two steps, and learns whether its block is the last. */
#define IS_LAST(before, after) ({               \
    __shared__ bool is_last;                    \
    __syncthreads();                            \
    if (T == 0) {                               \
      before;                                   \
      is_last = atomicAdd(b, 1) == 1;           \
      after;                                    \
    }                                           \
    __syncthreads();                            \
    is_last; })

CASE(no_release) {
  a[I] = I + 1; // no_release: race
  if (IS_LAST(OR(, __nvvm_membar_gl()), __nvvm_membar_gl())) b[T + 1] = a[I ^ 64]; // no_release: race
}

CASE(no_acquire) {
  a[I] = I + 1; // no_acquire: race
  if (IS_LAST(__nvvm_membar_gl(), OR(, __nvvm_membar_gl()))) b[T + 1] = a[I ^ 64]; // no_acquire: race
}

CASE(narrow_fence) {
  a[I] = I + 1; // narrow_fence: race
  if (IS_LAST(OR(__nvvm_membar_cta, __nvvm_membar_gl)(), __nvvm_membar_gl())) b[T + 1] = a[I ^ 64]; // narrow_fence: race
}

CASE(late_data) {
  bool is_last = IS_LAST(OR(, a[I] = 1); __nvvm_membar_gl(); OR(atomicAdd(b + 1, 1); a[I] = 1, ), __nvvm_membar_gl()); // late_data: race
  if (is_last && T == 0) b[2] = a[I ^ 64]; // late_data: race
}

CASE(unrelated_atomic) {
  if (T != 0) return;
  if (blockIdx.x == 0) a[0] = 5; // unrelated_atomic: race
  atomicAdd(b, 1);
  if (blockIdx.x == OR(1, 0)) b[1] = a[0]; // unrelated_atomic: race
}

CASE(narrow_atomic) {
  if (T == 0) OR(__nvvm_atom_cta_add_gen_i, atomicAdd)(b, 1); // narrow_atomic: race
}

CASE(release_acquire) {
  int ready = 0;
  if (I == 0) a[0] = 7; // release_acquire: race
  if (I == 0) asm volatile(OR("st.relaxed", "st.release") ".gpu.b32 [%0], 1;" ::"l"(b) : "memory");
  while (I == 64 && !ready) asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(ready) : "l"(b) : "memory");
  if (ready) b[1] = a[0]; // release_acquire: race
}

CASE(cleared_late) {
  __shared__ int bins[16];
  if (T < 16) bins[T] = 0; // cleared_late: race
  OR(, __syncthreads());
  atomicAdd(&bins[T % 16], 1); // cleared_late: race
}

CASE(next_lane) {
  __shared__ int tile[64];
  tile[T] = T + 1; // next_lane: race
  OR(, __nvvm_bar_warp_sync(~0u));
  b[I] = tile[T ^ 1]; // next_lane: race
}

CASE(half_warp) {
  __shared__ int tile[64];
  tile[T] = T + 1; // half_warp: race
  __nvvm_bar_warp_sync(T & 16 ? 0xffff0000 : 0xffff);
  b[I] = tile[T ^ OR(16, 8)]; // half_warp: race
}

CASE(volatile_lanes) {
  __shared__ volatile int tile[64];
  tile[T] = T + 1; // volatile_lanes: race
  OR(, __nvvm_bar_warp_sync(~0u));
  b[I] = tile[T ^ 1]; // volatile_lanes: race
}

CASE(same_in_lanes) { // same_in_lanes: none
  __shared__ int own[2];
  own[T / 32] = n;
  asm volatile("" ::: "memory");
  b[I] = own[T / 32];
}

CASE(absent_lane) {
  if (T % 32 >= 16) return;
  int other = __nvvm_shfl_sync_down_i32(0xffff, T, 8, 31);
  if (OR(true, T % 32 < 8)) b[I] = other * 3; // absent_lane: unset-value
}

CASE(unset_local) {
  volatile int own[8];
  for (int i = 0; i < OR(7, 8); i++) own[i] = i;
  b[I] = own[T % 8] * 3; // unset_local: unset-value
}

typedef int four __attribute__((vector_size(16)));
__device__ __attribute__((noinline)) void put(volatile int *to, int i) { *(volatile four *)to = four{i, 2, 3, 4}; } // wide_store: misaligned

// Its only variable starts the frame, at any level of optimization.
__device__ __attribute__((noinline)) void put_in_own() {
  OR(, alignas(16)) volatile int own[4];
  put(own, 1);
}

CASE(wide_store) { put_in_own(); }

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
    __nvvm_membar_cta();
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

CASE(neighbouring_bytes) {
  char *bytes = (char *)a;
  if (I < 4) bytes[I] = I + 1; // neighbouring_bytes: race
  if (I == 64) b[0] = bytes[OR(0, 4)]; // neighbouring_bytes: race
}

CASE(same_through_a_pointer) { // same_through_a_pointer: none
  __shared__ int own[2];
  int *volatile place = own + T / 32;
  *place = n;
  __nvvm_bar_warp_sync(~0u);
  b[I] = own[T / 32];
}

CASE(unset_maximum) {
  __shared__ int tile[64];
  OR(, tile[2] = 1);
  if (I == 0) b[0] = __builtin_fmaxf(15, *(volatile int *)&tile[2]); // unset_maximum: unset-value
}

CASE(unset_vote) {
  __shared__ volatile int tile[64];
  if (T % 32 < 31) tile[T] = T;
  b[I] = __nvvm_vote_ballot_sync(~0u, tile[T] > 3) & OR(~0u, ~0u >> 1); // unset_vote: unset-value
}
