/* Mistakes in a program that calls CUDA's driver, and ignores its errors. */
#include <stddef.h>
#include <unistd.h>

#include "cases.h"

typedef unsigned long long pointer;
int cuInit(int), cuCtxCreate_v2(void **, int, int), cuModuleLoadData(void **, const void *);
int cuModuleGetFunction(void **, void *, const char *), cuCtxSynchronize(void);
int cuMemAlloc_v2(pointer *, size_t), cuMemFree_v2(pointer), cuMemAllocHost_v2(pointer *, size_t);
int cuMemsetD8_v2(pointer, int, size_t), cuMemcpyDtoD_v2(pointer, pointer, size_t);
int cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void **, void **);
int cuStreamCreate(void **, int), cuStreamSynchronize(void *), cuStreamWaitEvent(void *, void *, int);
int cuEventCreate(void **, int), cuEventRecord(void *, void *);
int cuMemcpyDtoH_v2(void *, pointer, size_t), cuMemsetD8Async(pointer, int, size_t, void *);
enum { NON_BLOCKING = 1 };

static const char ptx[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".visible .entry increment(.param .u64 p) { .reg .b64 %p; .reg .b32 %r;\n"
    "ld.param.u64 %p, [p];\nld.u32 %r, [%p+12]; add.u32 %r, %r, 1; st.u32 [%p+12], %r; }\n"
    ".visible .entry even(.param .u64 p) { .reg .b64 %p; .reg .b32 %r; ld.param.u64 %p, [p];\n"
    "mov.u32 %r, %ctaid.x; mad.wide.u32 %p, %r, 8, %p; st.u32 [%p], %r; }";

static void *module, *kernel;

static pointer start(size_t size) {
  void *context;
  pointer memory;
  cuInit(0), cuCtxCreate_v2(&context, 0, 0);
  cuModuleLoadData(&module, ptx), cuModuleGetFunction(&kernel, module, "increment");
  cuMemAlloc_v2(&memory, size); /* allocated */
  return memory;
}

static void increment(pointer memory) {
  cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&memory}, NULL);
  cuCtxSynchronize();
}

CASE(freed) {
  pointer memory = start(16);
  cuMemsetD8_v2(memory, 0, 16);
  OR(cuMemFree_v2(memory), ); /* freed */
  increment(memory);
  increment(memory);
}

CASE(copied) {
  pointer memory = start(32);
  cuMemsetD8_v2(memory, 0, OR(12, 16));
  cuMemsetD8_v2(memory + 16, 0, 16);
  cuMemcpyDtoD_v2(memory + 16, memory, 16);
  increment(memory + 16);
}

CASE(pinned) {
  pointer memory = start(1);
  cuMemAllocHost_v2(&memory, OR(15, 16));
  increment(memory);
}

CASE(null) {
  pointer memory = start(16);
  cuMemsetD8_v2(memory, 0, 16);
  increment(OR(0, memory));
}

static void *stream(void) {
  void *stream;
  cuStreamCreate(&stream, NON_BLOCKING);
  return stream;
}

static void launch(pointer memory, void *stream) {
  cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&memory}, NULL);
}

static pointer zeros(void) {
  pointer memory = start(32);
  cuMemsetD8_v2(memory, 0, 32), cuCtxSynchronize();
  return memory;
}

CASE(readback) {
  int values[4];
  pointer memory = zeros();
  void *own = stream();
  launch(memory, own);
  OR(, cuStreamSynchronize(own));
  cuMemcpyDtoH_v2(values, memory, sizeof values); /* read back */
  cuCtxSynchronize();
}

/* The first launch is over long before the second starts, but only by chance. */
CASE(no_event) {
  pointer memory = zeros();
  void *first = stream(), *second = stream(), *event;
  cuEventCreate(&event, 0);
  launch(memory, first), cuEventRecord(event, first);
  usleep(OR(300000, 0));
  OR(, cuStreamWaitEvent(second, event, 0));
  launch(memory, second);
  cuCtxSynchronize();
}

CASE(strided) {
  pointer memory = start(8 * 3000);
  cuModuleGetFunction(&kernel, module, "even");
  cuLaunchKernel(kernel, 3000, 1, 1, 1, 1, 1, 0, stream(), (void *[]){&memory}, NULL);
  cuMemsetD8Async(memory + 8 * 2998 + 4, 1, OR(5, 4), stream());
  cuCtxSynchronize();
}

CASE(apart) {
  pointer memory = zeros();
  launch(memory, stream()), launch(memory + 16, stream());
  cuMemsetD8Async(memory, 1, OR(13, 12), stream());
  cuCtxSynchronize();
}

CASE(download) {
  int values[4] = {1, 2, 3, 4};
  pointer memory = start(16);
  OR(, cuMemsetD8_v2(memory, 0, 1));
  cuMemcpyDtoH_v2(values, memory, sizeof values);
  cuMemsetD8_v2(memory, 0, 16), increment(memory);
}

CASE(leak) {
  pointer memory = start(1000);
  pointer freed = start(16);
  cuMemsetD8_v2(freed, 0, 16), increment(freed), cuMemFree_v2(freed);
  OR(, cuMemFree_v2(memory));
}
