/* 2,000 launches of 400 iterations, whose cost must not grow with the number of threads. */
#include <stdio.h>
int main(void) {
  static double u[400];
#pragma omp target data map(u)
  for (int step = 0; step < 2000; step++) {
#pragma omp target teams distribute parallel for simd collapse(2)
    for (int j = 0; j < 20; j++) for (int i = 0; i < 20; i++) u[20 * j + i] += 1;
  }
  printf("%g\n", u[0]);
}
