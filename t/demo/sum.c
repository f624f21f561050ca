/* An OpenMP program for the README. With -DFORGET, it lacks the clause that sends its array. */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int n = 1000, sum = 0, *values = malloc(n * sizeof *values);
  for (int i = 0; i < n; i++) values[i] = i;
#ifdef FORGET
#pragma omp target teams distribute parallel for reduction(+ : sum) firstprivate(values)
#else
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : values[:n])
#endif
  for (int i = 0; i < n; i++)
    sum += values[i];
  printf("the sum is %d\n", sum);
}
