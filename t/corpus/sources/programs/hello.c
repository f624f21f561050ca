/* Needs newlib's printf and libm, and exits with the number of its arguments. */
#include <math.h>
#include <stdio.h>

int main(int count, char **words) {
  volatile double side = 2;
  printf("hello from %s, where cos(%g) is %.4f\n", "the corpus", side, cos(side));
  return count - 1;
}
