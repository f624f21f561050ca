// The structures that our runtime fills in, as NVIDIA's header declares them.
#include "check.h"

static void errors() {
#ifndef WITHOUT_ERRORS
#define ERROR(name) IS(strcmp(cudaGetErrorName(name), #name), 0);
#include "errors.h"
#endif
}

static void properties() {
  struct { cudaDeviceProp p; int after; } all;
  memset(&all, 0x55, sizeof all);
  OK(cudaGetDeviceProperties(&all.p, 0));
  IS(all.after, 0x55555555);
  IS(all.p.reserved[sizeof all.p.reserved / sizeof(int) - 1], 0);
  IS(strcmp(all.p.name, "nvptx-filters CPU device"), 0);
  IS(all.p.totalGlobalMem, 16ll << 30);
  int value;
#define SAME(field, attribute) OK(cudaDeviceGetAttribute(&value, cudaDevAttr##attribute, 0)); IS(all.p.field, value)
  SAME(sharedMemPerBlock, MaxSharedMemoryPerBlock);
  SAME(warpSize, WarpSize);
  SAME(maxGridSize[2], MaxGridDimZ);
  SAME(totalConstMem, TotalConstantMemory);
  SAME(major, ComputeCapabilityMajor);
  SAME(minor, ComputeCapabilityMinor);
  SAME(multiProcessorCount, MultiProcessorCount);
  SAME(canMapHostMemory, CanMapHostMemory);
  SAME(surfaceAlignment, SurfaceAlignment);
  SAME(pciBusID, PciBusId);
  SAME(memoryBusWidth, GlobalMemoryBusWidth);
  SAME(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
  SAME(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
  SAME(concurrentManagedAccess, ConcurrentManagedAccess);
  SAME(cooperativeLaunch, CooperativeLaunch);
  SAME(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
  SAME(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
  SAME(hostRegisterSupported, HostRegisterSupported);
  SAME(memoryPoolsSupported, MemoryPoolsSupported);
#if CUDART_VERSION < 13000
  SAME(clockRate, ClockRate);
  SAME(memoryClockRate, MemoryClockRate);
  SAME(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio);
#else
  SAME(hostNumaId, HostNumaId);
#endif
  OK(cudaRuntimeGetVersion(&value));
  IS(value / 1000, CUDART_VERSION / 1000);
}

MAIN(CASE(errors), CASE(properties))
