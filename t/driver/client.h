/* What the driver's test programs share. Each has a list of cases, and runs the one that it is given. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api.h"

#define IS(got, expected) is(__LINE__, #got, (long long)(got), (long long)(expected))
#define OK(call) IS(call, 0)
#define FAILS(call, error) IS(call, CUDA_ERROR_##error)

static void is(int line, const char *what, long long got, long long expected) {
  if (got == expected) return;
  fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, what, got, expected);
  _exit(1);
}

static CUcontext context;
static CUmodule module;

/* Makes a context with kernels.ptx in it. */
static void start(int device) {
  OK(cuInit(0));
  OK(create_context(&context, device));
  OK(cuModuleLoad(&module, "kernels.ptx"));
}

static CUfunction kernel(const char *name) {
  CUfunction function;
  OK(cuModuleGetFunction(&function, module, name));
  return function;
}

/* One thread. */
static CUresult launch(const char *name, CUstream stream, unsigned amount, CUdeviceptr word) {
  void *parameters[] = {&amount, &word};
  return cuLaunchKernel(kernel(name), 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL);
}

static CUdeviceptr new_word(unsigned value) {
  CUdeviceptr word;
  OK(cuMemAlloc(&word, sizeof value));
  OK(cuMemcpyHtoD(word, &value, sizeof value));
  OK(cuStreamSynchronize(NULL));
  return word;
}

static volatile unsigned *new_pinned_word(void) {
  void *word;
  OK(cuMemHostAlloc(&word, sizeof(unsigned), 0));
  *(unsigned *)word = 0;
  return word;
}

static unsigned word_at(CUdeviceptr word) {
  unsigned value;
  OK(cuMemcpyDtoH(&value, word, sizeof value));
  return value;
}

static CUstream new_stream(unsigned flags) {
  CUstream stream;
  OK(cuStreamCreate(&stream, flags));
  return stream;
}

static CUevent new_event(void) {
  CUevent event;
  OK(cuEventCreate(&event, 0));
  return event;
}

/* Holds up a stream, and returns the word that ends the wait. */
static volatile unsigned *hold_up(CUstream stream) {
  volatile unsigned *gate = new_pinned_word();
  OK(launch("wait", stream, 0, (CUdeviceptr)gate));
  return gate;
}

/* A kernel of work.ptx, loaded anew. */
static CUfunction work(const char *name) {
  CUmodule more;
  CUfunction function;
  OK(cuModuleLoad(&more, "work.ptx"));
  OK(cuModuleGetFunction(&function, more, name));
  return function;
}

/* One thread, with pointers to the parameters. */
#define RUN(function, stream, ...) cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){__VA_ARGS__}, NULL)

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
