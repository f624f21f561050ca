/* The library's qsort, which calls through a pointer. */
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 300000 };
static unsigned keys[COUNT];

static int order(const void *left, const void *right) {
  unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
  return (a > b) - (a < b);
}

int main(void) {
  unsigned digest = 0;
  for (unsigned i = 1; i < COUNT; i++) keys[i] = keys[i - 1] * 1664525 + 1013904223;
  qsort(keys, COUNT, sizeof *keys, order);
  for (unsigned i = 0; i < COUNT; i++) digest = digest * 31 + keys[i];
  printf("%08x\n", digest);
}
