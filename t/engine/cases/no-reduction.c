// It lacks a reduction clause, so a GPU loses updates of the sum. A GPU may differ in how many.
#include <stdio.h>
int main(void) {
  static double a[2000]; double sum = 0;
  for (int i = 0; i < 2000; i++) a[i] = 1;
#pragma omp target teams distribute parallel for map(to: a) map(tofrom: sum) /* no reduction */
  for (int i = 0; i < 2000; i++) sum += a[i];
  printf("%g\n", sum);
}
