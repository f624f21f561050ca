/* Stores of bytes, at growing strides. */
#include <stdio.h>

enum { LIMIT = 20000000 };
static char is_multiple[LIMIT];

int main(void) {
  int primes = 0;
  for (long candidate = 2; candidate < LIMIT; candidate++) {
    if (is_multiple[candidate]) continue;
    primes++;
    for (long multiple = candidate * candidate; multiple < LIMIT; multiple += candidate) is_multiple[multiple] = 1;
  }
  printf("%d primes\n", primes);
}
