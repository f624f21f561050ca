/* Fails if the region falls back to the host, where the other programs would pass unnoticed. */
#include <omp.h>

int main(void) {
  int is_host = 1;
#pragma omp target map(from : is_host)
  is_host = omp_is_initial_device();
  return is_host;
}
