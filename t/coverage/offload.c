// For OpenMP and OpenACC, as C and as C++. A comment gives the count of its line.
#include <stdio.h>

#pragma omp declare target
#pragma acc routine seq
int twice(int value) {
  return 2 * value; // runs 50
}
#pragma omp end declare target

int main(int count, char **words) {
  int values[100];
#pragma omp target teams distribute parallel for map(from : values)
#pragma acc parallel loop gang copyout(values)
  for (int i = 0; i < 100; i++) {
    values[i] = i; // runs 100
    if (i % 4 == 0)
      values[i] = twice(i); // runs 25
    if (count > 5)
      values[i] = -1; // runs 0
  }
#pragma omp target teams distribute parallel for simd map(values)
#pragma acc parallel loop gang vector copy(values)
  for (int i = 0; i < 100; i++) {
    values[i] += 1; // runs 100
    if (i % 4 == 1)
      values[i] += twice(i); // runs 25
  }
  if (count > 5) {
#pragma omp target map(values)
#pragma acc serial copy(values)
    values[0] = 7; // runs 0
  }
  printf("%d\n", values[96] + values[97]);
}
