// Each iteration needs the one 40 before it, and safelen says so. GCC gives a warp 32 iterations at a time.
#include <stdio.h>
enum { N = 1 << 20, DISTANCE = 40 };
static int a[N];
int main(void) {
#pragma omp target simd safelen(DISTANCE) map(tofrom: a)
  for (int i = DISTANCE; i < N; i++)
    a[i] = a[i - DISTANCE] + 1;
  int wrong = 0;
  for (int i = 0; i < N; i++) wrong += a[i] != i / DISTANCE;
  printf("%d wrong\n", wrong);
  return wrong != 0;
}
