/* Two regions: one needs libm, and the other printf. */
#include <math.h>
#include <stdio.h>

int main(void) {
  float sines[1000];
#pragma omp target teams distribute parallel for map(from : sines)
  for (int angle = 0; angle < 1000; angle++) sines[angle] = sinf(angle);
#pragma omp target
  printf("hi %f\n", 1.0);
  printf("%f\n", sines[3]);
}
