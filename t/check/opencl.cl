/* Mistakes in OpenCL. lib.sh explains the marks. Each kernel runs on 2 groups of 64 items, with two
   buffers of 128 numbers and a local one of 64. */
#include "cases.h"

#define CASE(name) kernel void name(global int *a, global int *b, local int *scratch, int n)
#define T ((int)get_local_id(0))
#define I ((int)get_global_id(0))

CASE(stride) {
  b[I * OR(2, 1)] = I; // stride: out-of-bounds
}

CASE(vectors) {
  if (I < n / OR(2, 4)) ((global int4 *)b)[I] = I; // vectors: out-of-bounds
}

CASE(global_for_local) {
  scratch[OR(I, T)] = a[I]; // global_for_local: out-of-bounds
  barrier(CLK_LOCAL_MEM_FENCE);
  b[I] = scratch[T];
}

CASE(halo) {
  local int tile[66];
  tile[T + 1] = a[I];
  if (OR(false, T < 2)) tile[T * 65] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  b[I] = tile[T] + tile[T + 2]; // halo: unset-value
}

CASE(unset_sums) {
  if (OR(a[I] > 0, true)) scratch[T] = 0;
  scratch[T] += a[I] + 1; // unset_sums: unset-value
}

CASE(tree) {
  scratch[T] = T + 1; // tree: race
  OR(, barrier(CLK_LOCAL_MEM_FENCE));
  if (T >= 32) b[I] = scratch[T] + scratch[T - 32]; // tree: race
}

CASE(counter) {
  OR(b[0]++, atomic_inc(b)); // counter: race
}

CASE(same_slot) {
  b[OR(T, I)] = I + 1; // same_slot: race
}

CASE(in_branch) {
  if (OR(T < 32, n > 0))
    barrier(CLK_LOCAL_MEM_FENCE); // in_branch: absent-threads
  b[I] = 1;
}

CASE(uneven_loop) {
  for (int i = 0; i < OR(T / 32, n / 128) + 1; i++) {
    b[I] += i;
    barrier(CLK_LOCAL_MEM_FENCE); // uneven_loop: absent-threads
  }
}

CASE(two_barriers) {
  if (OR(T < 32, n > 0)) {
    scratch[T] = 1;
    barrier(CLK_LOCAL_MEM_FENCE); // two_barriers: different-barriers
    b[I] = scratch[T ^ 1];
  } else {
    a[I] = 2;
    barrier(CLK_LOCAL_MEM_FENCE); // two_barriers: different-barriers
    a[I ^ 1] *= n;
  }
}

CASE(total) { // total: none
  scratch[T] = a[I] + T;
  for (int half_size = 32; half_size > 0; half_size /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (T < half_size) scratch[T] += scratch[T + half_size];
  }
  if (T == 0) atomic_add(b, scratch[0]);
}

/* The target is older than sm_70, so the lanes of a warp run in step. */
CASE(lockstep) { // lockstep: none
  volatile local int *own = scratch;
  own[T] = T;
  for (int gap = 16; gap > 0; gap /= 2) own[T] += own[T ^ gap];
  b[I] = own[T];
}
