/* Recursion, with little work in each call. */
#include <stdio.h>

enum { ALL = (1 << 12) - 1 };

static long solutions(unsigned files, unsigned rising, unsigned falling) {
  long found = files == ALL;
  for (unsigned open = ALL & ~(files | rising | falling); open; open &= open - 1) {
    unsigned queen = open & -open;
    found += solutions(files | queen, (rising | queen) << 1, (falling | queen) >> 1);
  }
  return found;
}

int main(void) { printf("%ld solutions\n", solutions(0, 0, 0)); }
