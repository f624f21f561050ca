/* Mistakes in a program that calls CUDA's driver, and ignores its errors. */
#include <stddef.h>

#include "cases.h"

typedef unsigned long long pointer;
int cuInit(int), cuCtxCreate_v2(void **, int, int), cuModuleLoadData(void **, const void *);
int cuModuleGetFunction(void **, void *, const char *), cuCtxSynchronize(void);
int cuMemAlloc_v2(pointer *, size_t), cuMemFree_v2(pointer), cuMemAllocHost_v2(pointer *, size_t);
int cuMemsetD8_v2(pointer, int, size_t), cuMemcpyDtoD_v2(pointer, pointer, size_t);
int cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void **, void **);

static const char ptx[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".visible .entry increment(.param .u64 p) { .reg .b64 %p; .reg .b32 %r;\n"
    "ld.param.u64 %p, [p];\nld.u32 %r, [%p+12]; add.u32 %r, %r, 1; st.u32 [%p+12], %r; }";

static void *kernel;

static pointer start(size_t size) {
  void *context, *module;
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
