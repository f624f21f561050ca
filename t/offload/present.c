/* The data is on the device, but without a clause GCC gives the kernel the host's pointer. */
#include <stdio.h>
#include <stdlib.h>

#ifndef CLAUSE
#define CLAUSE default(present)
#endif

int main(void) {
  double *t = calloc(100, sizeof *t);
#pragma acc enter data copyin(t[:100])
#pragma acc parallel loop CLAUSE
  for (int i = 0; i < 100; i++) t[i] = i;
#pragma acc exit data copyout(t[:100])
  printf("%g\n", t[99]);
}
