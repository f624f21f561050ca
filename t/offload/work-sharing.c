/* Each work-sharing construct, many times in one parallel region, so that libgomp's barriers follow each other
   closely. It prints sums that do not depend on which thread does what. */
#include <stdio.h>

enum { ROUNDS = 40, COUNT = 10 };
enum { DYNAMIC, GUIDED, NOWAIT, SECTIONS, SINGLE, ORDERED, TASKS, CANCELLABLE, KINDS };

#define ADD(kind, value) __atomic_fetch_add(&sums[kind], value, __ATOMIC_RELAXED)

int main(int argc, char **argv) {
  for (int threads = 2; threads <= 8; threads += 3) {
    unsigned sums[KINDS] = {0};
#pragma omp target map(sums)
    {
#pragma omp parallel num_threads(threads)
      for (int round = 0; round < ROUNDS; round++) {
        int chosen;
#pragma omp for schedule(dynamic)
        for (int i = 0; i < COUNT; i++) ADD(DYNAMIC, i + round);
#pragma omp for schedule(guided)
        for (int i = 0; i < COUNT; i++) ADD(GUIDED, i + round);
#pragma omp for schedule(dynamic, 3) nowait
        for (int i = 0; i < COUNT; i++) ADD(NOWAIT, i + round);
#pragma omp sections
        {
          ADD(SECTIONS, 1);
#pragma omp section
          ADD(SECTIONS, 1000);
        }
#pragma omp single copyprivate(chosen)
        chosen = round;
        ADD(SINGLE, chosen == round ? 0 : 1);
#pragma omp for schedule(dynamic) ordered
        for (int i = 0; i < COUNT; i++) {
#pragma omp ordered
          sums[ORDERED] = sums[ORDERED] * 3 + i;
        }
#pragma omp single
#if __GNUC__ > 12 /* Older releases of libgomp hang if they wake more threads for tasks than are waiting. */
#pragma omp taskloop grainsize(2)
#endif
        for (int i = 0; i < COUNT; i++) ADD(TASKS, i + round);
      }
#pragma omp parallel num_threads(threads)
      for (int round = 0; round < ROUNDS; round++) {
#pragma omp cancel parallel if (argc > 9)
#pragma omp for schedule(dynamic)
        for (int i = 0; i < COUNT; i++) ADD(CANCELLABLE, i + round);
      }
    }
    for (int kind = 0; kind < KINDS; kind++) printf("%u%c", sums[kind], kind + 1 < KINDS ? ' ' : '\n');
  }
}
