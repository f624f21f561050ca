/* Mistakes with mappings, which the host finds or causes. check-reports.t holds their whole reports. */
#include <openacc.h>

#include "cases.h"

enum { N = 64 };
float a[N], b[N];

CASE(not_updated) {
#pragma acc data copyin(a) copyout(b)
  {
    a[3] = 1;
#pragma acc update device(a) if (OR(0, 1))
#pragma acc parallel loop num_gangs(1) present(a, b)
    for (int i = 0; i < N; i++) b[i] = a[i];
  }
}

CASE(not_copied_back) {
#pragma acc parallel loop num_gangs(1) OR(copyin, copy)(a) create(b)
  for (int i = 0; i < N; i++) ((volatile float *)b)[i] = i, a[i] = ((volatile float *)b)[i];
}

CASE(overwritten) {
  double seconds;
#pragma acc data copyout(a) OR(copyout(seconds), )
  {
#pragma acc parallel loop num_gangs(1) present(a)
    for (int i = 0; i < N; i++) a[i] = i;
    *(volatile double *)&seconds = 2.5;
  }
}

CASE(deleted_early) {
#pragma acc enter data copyin(a)
#pragma acc parallel loop num_gangs(1) present(a) async(1)
  for (int i = 0; i < N; i++) if (a[i] > 1) __builtin_abort();
  OR(, acc_wait(1));
#pragma acc exit data delete(a)
}

CASE(shared_sum) {
  static float sum;
#pragma acc parallel loop gang num_gangs(2) copy(sum) OR(, reduction(+: sum))
  for (int i = 0; i < 2; i++) sum += i + 1;
}

CASE(never_unmapped) {
#pragma acc enter data copyin(a)
#pragma acc parallel loop num_gangs(1) present(a) copyout(b)
  for (int i = 0; i < N; i++) b[i] = a[i];
  OR(, acc_delete(a, sizeof a));
}
