/* What the runtime's test programs share. Each has a list of cases, and runs the one that it is given. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define IS(got, expected) is(__LINE__, #got, (long long)(got), (long long)(expected))
#define OK(call) IS(call, cudaSuccess)
#define FAILS(call, error) IS(call, cudaError##error)

static void is(int line, const char *what, long long got, long long expected) {
  if (got == expected) return;
  fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, what, got, expected);
  _exit(1);
}

struct test { const char *name; void (*run)(void); };
#define CASE(name) {#name, name}

/* Without an argument, it lists the cases. */
#define MAIN(...) \
  int main(int count, char **words) { \
    static const struct test tests[] = {__VA_ARGS__}; \
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) \
      if (count == 1) puts(tests[i].name); \
      else if (!strcmp(words[1], tests[i].name)) return tests[i].run(), 0; \
    return count != 1; \
  }
