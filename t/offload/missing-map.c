#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int n = 1000;
  struct { double *values; } field = {calloc(n, sizeof(double))};
#pragma omp target teams distribute parallel for map(to: field)
  for (int i = 0; i < n; i++)
    field.values[i] = 2 * i;
  printf("%g\n", field.values[n - 1]);
}
