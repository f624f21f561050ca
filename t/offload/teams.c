/* Counts the iterations of three loops. Each team's threads wait for each other at a loop's end. */
#include <stdio.h>

int main(void) {
  int counts[64] = {0}, sum = 0;
  for (int round = 0; round < 3; round++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 64; i++) counts[i]++;
  }
  for (int i = 0; i < 64; i++) sum += counts[i];
  printf("%d\n", sum);
}
