/* Has something for each option to change: a common variable, a weak function, a frame, an atomic
   operation, a call through a pointer and a variadic call. */
#include <stdio.h>

int tally;

__attribute__((weak)) int weigh(int value) { return 3 * value + 1; }

int (*volatile chosen)(int) = weigh;

int main(void) {
  volatile int window[4] = {0};
  for (int i = 0; i < 10; i++) window[i % 4] += chosen(i);
  __atomic_fetch_add(&tally, window[1], __ATOMIC_RELAXED);
  printf("%d %d\n", tally, window[3]);
}
