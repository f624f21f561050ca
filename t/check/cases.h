/* OR(wrong, right) is the mistake, or with -DCORRECT its cure. */
#ifdef CORRECT
#define OR(wrong, right) right
#else
#define OR(wrong, right) wrong
#endif

#if !defined __OPENCL_VERSION__ && !defined __CUDA__
#include <string.h>

/* A host program runs the case that its argument names. */
static const struct test_case {
  const char *name;
  void (*run)(void);
  const struct test_case *next;
} *cases;

#define CASE(name)                                              \
  static void case_##name(void);                                \
  __attribute__((constructor)) static void add_##name(void) {   \
    static struct test_case entry = {#name, case_##name};       \
    entry.next = cases, cases = &entry;                         \
  }                                                             \
  static void case_##name(void)

int main(int argc, char **argv) {
  for (; cases; cases = cases->next)
    if (!strcmp(cases->name, argv[1])) return cases->run(), 0;
  return 2;
}
#endif
