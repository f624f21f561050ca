/* libgomp calls a region through a pointer, and this one recurses as deep as the argument says. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) static double walk(double x, int n) {
  if (n == 0) return x;
  double a = x * 1.5, b = x + n, r = walk(x + 1, n - 1);
  return r * a / b;
}

int main(int count, char **words) {
  int depth = atoi(words[count - 1]);
  double result;
#pragma omp target map(from: result)
  result = walk(1, depth);
  printf("%d\n", result > 0);
}
