/* `regions COUNT` runs that many empty regions, for scripts/bench-device. */
#include <stdlib.h>

int main(int argc, char **argv) {
  for (int count = argc > 1 ? atoi(argv[1]) : 1; count > 0; count--) {
#pragma omp target teams
    ;
  }
}
