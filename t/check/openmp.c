/* Mistakes in OpenMP. lib.sh explains the marks. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"

enum { N = 100 };
int n = N, zero, a[N + 1], b[N + 1], c[N + 1];

#pragma omp declare target
int table[8], counter;

/* An overflow shows as a function starts, so each of these is on one line. */
#define APART __attribute__((noinline))
APART static int descend(int i) { volatile int v[256]; v[i] = i; return i ? descend(i - 1) + v[i] : 0; } // recursion: stack-overflow
APART int leaf(int i) { volatile int v[OR(40000, 400)]; v[i] = i; return v[i]; } // large_frame: stack-overflow
APART int small(int i) { volatile int v[2]; v[i] = i; return v[i] + omp_get_thread_num(); }
#pragma omp end declare target

CASE(one_too_many) {
#pragma omp target teams distribute parallel for map(to: a[:n], b[:n]) map(from: c[:n])
  for (int i = 0; i < n + OR(1, 0); i++)
    c[i] = a[i] + b[i]; // one_too_many: out-of-bounds
}

CASE(short_section) {
  int *p = a, *q = b;
#pragma omp target parallel for map(to: p[:OR(n / 2, n)]) map(from: q[:n])
  for (int i = 0; i < n; i++)
    q[i] = p[i]; // short_section: out-of-bounds
}

CASE(before_section) {
  int *p = a, *q = b;
#pragma omp target data map(to: p[OR(1, 0):n - 1]) map(from: q[:n])
#pragma omp target map(p[1:1])
  for (int i = 1; i < n - 1; i++)
    q[i] = p[i - 1]; // before_section: out-of-bounds
}

CASE(one_byte) {
  char *text = (char *)a;
#pragma omp target enter data map(alloc: text[:OR(13, 14)])
#pragma omp target
  text[13 + zero] = 0; // one_byte: out-of-bounds
}

CASE(variable) {
#pragma omp target
  table[OR(8, 7) + zero] = 1; // variable: out-of-bounds
}

CASE(heap_overrun) {
#pragma omp target
  {
    volatile int *volatile p = malloc(OR(n, n * sizeof(int)));
    for (int i = 0; i < n; i++) p[i] = i; // heap_overrun: out-of-bounds
    free((void *)p);
  }
}

CASE(heap_underrun) {
#pragma omp target
  {
    volatile int *volatile p = realloc(malloc(8), 16);
    p[OR(-1, 0)] = 1; // heap_underrun: out-of-bounds
    free((void *)p);
  }
}

CASE(heap_freed) {
#pragma omp target map(from: b[:1])
  {
    int *volatile p = calloc(4, sizeof(int));
    OR(free(p), );
    b[0] = p[2]; // heap_freed: use-after-free
  }
}

CASE(device_freed) {
  int *p = omp_target_alloc(40, 0);
  OR(omp_target_free(p, 0), );
#pragma omp target is_device_ptr(p)
  p[3] = 1; // device_freed: use-after-free
}

CASE(recursion) {
#pragma omp target parallel num_threads(2) map(from: b[:2])
  b[omp_get_thread_num()] = descend(OR(200, 20));
}

CASE(large_frame) {
#pragma omp target parallel num_threads(2) map(from: b[:2])
  b[omp_get_thread_num()] = leaf(zero);
}

CASE(from_for_tofrom) {
#pragma omp target teams distribute parallel for map(to: a[:n]) map(OR(from, tofrom): b[:n]) map(to: c[:n])
  for (int i = 0; i < n; i++)
    b[i] += a[i] * c[i]; // from_for_tofrom: unset-value
}

CASE(doubled) {
#pragma omp target parallel for map(OR(from, tofrom): a[:n])
  for (int i = 0; i < n; i++)
    a[i] *= 2; // doubled: unset-value
}

CASE(no_update) {
#pragma omp target data map(alloc: a[:n]) map(from: b[:n])
  {
#pragma omp target update to(a[:OR(n - 1, n)])
#pragma omp target
    for (int i = 0; i < n; i++)
      if (a[i] == 42) b[i] = 1; // no_update: unset-value
  }
}

CASE(unset_index) {
#pragma omp target map(OR(alloc, to): a[:n]) map(b[:n])
  b[a[zero]] = 1; // unset_index: unset-value
}

CASE(unset_heap) {
#pragma omp target map(from: b[:1])
  {
    int *volatile p = OR(malloc(16), calloc(16, 1));
    b[0] = p[1] + n; // unset_heap: unset-value
  }
}

CASE(no_reduction) {
  int sum = 0;
#pragma omp target teams distribute parallel for map(tofrom: sum) OR(, reduction(+: sum))
  for (int i = 0; i < n; i++) sum += a[i] + 1; // no_reduction: race
}

CASE(no_atomic) {
#pragma omp target parallel for map(b[:4])
  for (int i = 0; i < n; i++) {
    OR(, _Pragma("omp atomic"))
    b[i % 4]++; // no_atomic: race
  }
}

CASE(carried) {
#pragma omp target parallel for map(a[:n], b[:n])
  for (int i = 1; i < n; i++)
    OR(a, b)[i] = a[i - 1] + i; // carried: race
}

CASE(nowait) {
#pragma omp target parallel map(a[:n], b[:n])
  {
#pragma omp for OR(nowait, )
    for (int i = 0; i < n; i++) a[i] = i + 1; // nowait: race
#pragma omp for
    for (int i = 0; i < n; i++) b[i] = a[n - 1 - i]; // nowait: race
  }
}

CASE(not_private) {
#pragma omp target map(a[:n], b[:n])
  {
    volatile int last;
#pragma omp parallel for OR(, private(last))
    for (int i = 0; i < n; i++) last = i + 1, b[i] = last; // not_private: race
  }
}

CASE(across_teams) {
#pragma omp target teams num_teams(4)
  {
#pragma omp parallel num_threads(1)
    {
      OR(, _Pragma("omp atomic"))
      counter += 3; // across_teams: race
    }
  }
}

CASE(two_locks) {
#pragma omp target parallel num_threads(2) map(b[:1])
  if (omp_get_thread_num()) {
#pragma omp critical(one)
    b[0] += 2; // two_locks: race
  } else {
#pragma omp critical(OR(other, one))
    b[0] += 3; // two_locks: race
  }
}

CASE(simd_sum) {
  int sum = 0;
#pragma omp target simd map(sum, a[:n]) OR(, reduction(+: sum))
  for (int i = 0; i < 32; i++) sum += i + a[i]; // simd_sum: race
}

CASE(safelen) {
#pragma omp target simd safelen(OR(16, 8)) map(a[:n])
  for (int i = 8; i < n; i++) a[i] = a[i - 8] + 1; // safelen: race
}

CASE(commented_atomic) {
#pragma omp target teams distribute parallel for map(b[:1])
  for (int i = 0; i < n; i++) {
    OR(, _Pragma("omp atomic"))
    // #pragma omp atomic
    b[0] += i; // commented_atomic: race
  }
}

CASE(nowait_overrun) {
#pragma omp target map(to: a[:n], c[:n]) map(from: b[:n]) nowait depend(out: b)
  for (int i = 0; i < n; i++) b[i] = a[i + OR(1, 0)] + c[i + OR(1, 0)]; // nowait_overrun: out-of-bounds
#pragma omp taskwait
}

CASE(unset_private) {
#pragma omp target parallel for map(b[:n])
  for (int i = 0; i < n; i++) {
    volatile int own[8];
    own[zero] = i;
    b[i] = own[zero + OR(1, 0)] * 3; // unset_private: unset-value
  }
}

struct padded {
  char tag;
  double value;
  unsigned low : 3, high : 9;
};

CASE(padding) { // padding: none
  struct padded from[4], to[4];
#pragma omp target parallel for map(alloc: from) map(from: to)
  for (int i = 0; i < 4; i++) {
    struct padded *volatile p = &from[i];
    p->tag = i, p->value = i, p->low = i, p->high = 300;
    p->high++;
    to[i] = *p;
    if (to[i].low != i || to[i].high != 301) abort();
  }
}

CASE(strings) { // strings: none
#pragma omp target
  {
    char *volatile text = malloc(3), *volatile copy = malloc(16);
    strcpy(text, "ab");
    strcpy(copy, text);
    if (strlen(text) != 2 || strcmp(text, copy) || strchr(copy, 'z')) abort();
  }
}

CASE(small_atomics) { // small_atomics: none
  struct { char flag; short count; } counts = {0, 0};
  float sum = 0;
  char bytes[3] = {0};
#pragma omp target teams distribute parallel for map(counts, sum, bytes)
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    counts.count++;
#pragma omp atomic
    bytes[i % 3]++;
#pragma omp atomic
    sum += 0.5f;
  }
  if (counts.count != N || sum != N / 2 || bytes[0] != 34) abort();
}

CASE(same_value) { // same_value: none
  int found = 0;
#pragma omp target teams distribute parallel for map(found)
  for (int i = 0; i < n; i++)
    if (i % 3) found = 1;
}

CASE(atomic_write) { // atomic_write: none
#pragma omp target teams distribute parallel for map(b[:n], c[:1])
  for (int i = 0; i < n; i++) {
#pragma omp atomic write
    counter = i;
#pragma omp atomic write
    c[0] = i;
#pragma omp atomic read
    b[i] = counter;
  }
}

CASE(early_exit) { // early_exit: none
  int x = 0, y = 0;
#pragma omp target data map(from: x, y)
  {
#pragma omp target map(from: x, y)
    x = y = 5;
#pragma omp target exit data map(from: x) map(delete: y)
    if (x != 5) abort();
  }
  if (y != 0) abort();
}

CASE(runtime) { // runtime: none
  int sum = 0;
#pragma omp target parallel map(sum, a[:n], b[:n])
  {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < n; i++) a[i] = i;
#pragma omp single
    for (int i = 0; i < n; i += 10) {
#pragma omp task
      b[i] = a[i + 1];
    }
#pragma omp critical
    sum += b[10];
#pragma omp barrier
#pragma omp for simd reduction(+: sum)
    for (int i = 0; i < n; i++) sum += a[i];
  }
}

CASE(frames_in_lanes) { // frames_in_lanes: none
#pragma omp target simd map(b[:n])
  for (int i = 0; i < n; i++) b[i] = small(i % 2);
}
