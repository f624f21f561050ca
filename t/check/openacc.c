/* Mistakes in OpenACC. lib.sh explains the marks. */
#include <openacc.h>
#include <stdlib.h>

#include "cases.h"

enum { N = 256 };
int n = N, zero;
float a[N + 1], b[N + 1];

CASE(stencil) {
#pragma acc parallel loop copyin(a[:n]) copyout(b[:n])
  for (int i = 1; i < n - OR(0, 1); i++)
    b[i] = a[i - 1] + a[i + 1]; // stencil: out-of-bounds
}

CASE(wrong_length) {
  float *p = a, *q = b;
#pragma acc data copy(p[:OR(n - 1, n)]) copyin(q[:n])
#pragma acc parallel loop present(p[:1], q[:n])
  for (int i = 0; i < n; i++)
    p[i] = q[i]; // wrong_length: out-of-bounds
}

CASE(bytes_for_elements) {
  float *p = acc_malloc(OR(n, n * sizeof *p));
#pragma acc parallel loop deviceptr(p)
  for (int i = 0; i < n; i++)
    p[i] = i; // bytes_for_elements: out-of-bounds
}

CASE(deleted) {
  float *p = acc_copyin(a, sizeof a);
  OR(acc_delete(a, sizeof a), );
#pragma acc parallel loop deviceptr(p)
  for (int i = 0; i < n; i++)
    p[i] = i; // deleted: use-after-free
}

CASE(create_for_copyin) {
#pragma acc data OR(create, copyin)(a[:n]) copyout(b[:n])
#pragma acc parallel loop present(a[:n], b[:n])
  for (int i = 0; i < n; i++)
    b[i] = a[i] * 3; // create_for_copyin: unset-value
}

CASE(copyout_for_copy) {
#pragma acc parallel loop OR(copyout, copy)(a[:n]) copyin(b[:n])
  for (int i = 0; i < n; i++)
    a[i] += b[i]; // copyout_for_copy: unset-value
}

CASE(half_written) {
#pragma acc enter data create(a[:n])
#pragma acc parallel loop present(a[:n])
  for (int i = 0; i < n; i += OR(2, 1)) a[i] = i;
#pragma acc parallel loop present(a[:n]) copy(b[:n])
  for (int i = 0; i < n; i++)
    if (a[i] > 5) b[i] = 1; // half_written: unset-value
}

CASE(no_reduction) {
  float sum = 0;
#pragma acc parallel loop gang num_gangs(4) copy(sum) OR(, reduction(+: sum))
  for (int i = 0; i < n; i++) sum += a[i] + 1; // no_reduction: race
}

CASE(histogram) {
  int bins[4] = {0};
#pragma acc parallel loop gang worker num_gangs(1) num_workers(4) copy(bins)
  for (int i = 0; i < n; i++) {
    OR(, _Pragma("acc atomic"))
    bins[i % 3]++; // histogram: race
  }
}

CASE(in_place) {
#pragma acc parallel loop gang vector num_gangs(8) copy(a[:n], b[:n])
  for (int i = 1; i < n - 1; i++)
    OR(a, b)[i] = a[i - 1] + a[i + 1] + 1; // in_place: race
}

CASE(gang_private) {
  float scratch[2];
#pragma acc parallel loop gang num_gangs(1) private(scratch) copy(b[:n])
  for (int row = 0; row < 1; row++)
#pragma acc loop vector OR(, private(scratch))
    for (int i = 0; i < n; i++) {
      scratch[zero] = i, b[i] = scratch[2 * zero]; // gang_private: race
    }
}

CASE(vector_sum) {
#pragma acc parallel loop vector num_gangs(1) copy(b[:1])
  for (int i = 0; i < 32; i++) {
    OR(, _Pragma("acc atomic"))
    b[0] += 1; // vector_sum: race
  }
}

CASE(private_for_firstprivate) {
  float offset[2] = {10, 10};
#pragma acc parallel OR(private, firstprivate)(offset) copy(b[:n])
#pragma acc loop gang vector
  for (int i = 0; i < n; i++) b[i] = 1 + offset[i & 1]; // private_for_firstprivate: unset-value
}

CASE(async_overrun) {
#pragma acc parallel loop copyin(a[:n]) copyout(b[:n]) async(zero + 1) wait(2)
  for (int i = 0; i < n; i++) b[i] = a[i + OR(1, 0)] + 1; // async_overrun: out-of-bounds
#pragma acc wait
  if (b[7] != 1) abort();
}

CASE(two_queues) {
#pragma acc data copy(a[:n], b[:n])
  {
#pragma acc parallel loop present(a[:n]) async(1)
    for (int i = 0; i < n; i++) a[i] = i + 1; // two_queues: race
#pragma acc parallel loop present(a[:n], b[:n]) async(2) OR(, wait(1))
    for (int i = 0; i < n; i++) b[i] = a[i]; // two_queues: race
#pragma acc wait
  }
}

CASE(two_halves) { // two_halves: none
#pragma acc data copy(a[:n]) copyin(b[:n])
  {
    for (int half = 0; half < 2; half++)
#pragma acc parallel loop present(a[:n], b[:n]) async(half)
      for (int i = half * n / 2; i < (half + 1) * n / 2; i++) a[i] = b[n - 1 - i] + 1;
#pragma acc wait
  }
}

float drag;
#pragma acc declare create(drag)

CASE(declared) {
  drag = 2;
  /* GCC drops an `update` directive for such a scalar. */
  OR(, acc_update_device(&drag, sizeof drag));
#pragma acc parallel loop copy(b[:n])
  for (int i = 0; i < n; i++) b[i] = drag + 1; // declared: unset-value
}

CASE(all_levels) { // all_levels: none
  double sum = 0;
  int largest = 0;
#pragma acc parallel num_gangs(2) num_workers(4) vector_length(64) copy(a[:n]) reduction(+: sum)
#pragma acc loop gang reduction(+: sum)
  for (int i = 0; i < 4; i++) {
#pragma acc loop worker reduction(+: sum)
    for (int j = 0; j < 4; j++) {
#pragma acc loop vector reduction(+: sum)
      for (int k = 0; k < 16; k++) sum += ++a[i * 64 + j * 16 + k];
    }
  }
#pragma acc parallel loop num_gangs(4) reduction(max: largest)
  for (int i = 0; i < n; i++) largest = i > largest ? i : largest;
  if (sum != N || largest != N - 1) abort();
}

CASE(sent_and_unused) { // sent_and_unused: none
#pragma acc enter data copyin(a[:n])
#pragma acc exit data delete(a[:n])
#pragma acc parallel loop copy(b[:n])
  for (int i = 0; i < n; i++) b[i] = i;
}
