/* It maps nothing, so it needs a device that shares the host's memory. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#pragma omp requires unified_shared_memory

int main(void) {
  int n = 100000, on_host = 1;
  struct { double *values; } field = {calloc(n, sizeof(double))};
#pragma omp target teams distribute parallel for map(tofrom: on_host)
  for (int i = 0; i < n; i++) {
    field.values[i] += 2 * i;
    if (i == 0) on_host = omp_is_initial_device();
  }
  printf("%d %g\n", on_host, field.values[n - 1]);
}
