/* Runs 11,000 target regions, and prints their sum and by how many kilobytes the last 10,000 have
   grown the process. A GPU may differ in that. */
#include <stdio.h>
#include <unistd.h>

static long resident_kilobytes(void) {
  long size, resident = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  if (fscanf(file, "%ld %ld", &size, &resident) != 2) _exit(1);
  fclose(file);
  return resident * (sysconf(_SC_PAGESIZE) / 1024);
}

int main(void) {
  long sum = 0, before = 0;
  for (int round = -1000; round < 10000; round++) {
    if (round == 0) before = resident_kilobytes();
#pragma omp target map(sum)
    sum += 1;
  }
  printf("%ld %ld\n", sum, resident_kilobytes() - before);
}
