/* A whole program without a C library. It is linked with total.c. */
int total(const int *terms, int count);

#ifdef __NVPTX__
int vprintf(const char *format, const void *arguments);

__attribute__((nvptx_kernel)) void __main(int *status, int count, char **words) {
  int terms[] = {2, 3, 5, 7, 11}, sum = total(terms, 5);
  vprintf("%d\n", &sum);
  *status = 0;
}
#else
#include <stdio.h>

int main(void) { printf("%d\n", total((int[]){2, 3, 5, 7, 11}, 5)); }
#endif
