/* As much of the driver API as the tests use, so that they need none of NVIDIA's files.
   With -DWITH_CUDA_H they are built on the real header instead, which checks all of this. */
#include <stddef.h>
#ifdef WITH_CUDA_H
#include <cuda.h>
#define create_context(context, device) cuCtxCreate(context, NULL, 0, device)
#else
#define create_context(context, device) cuCtxCreate_v2(context, 0, device)
typedef unsigned long long CUdeviceptr;
typedef int CUresult, CUdevice, CUjit_option, CUdriverProcAddressQueryResult;
typedef void *CUcontext, *CUmodule, *CUfunction, *CUstream, *CUevent, *CUlinkState, *CUlibrary, *CUkernel;
enum {
  CUDA_ERROR_INVALID_VALUE = 1, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_NOT_INITIALIZED,
  CUDA_ERROR_INVALID_DEVICE = 101, CUDA_ERROR_INVALID_IMAGE = 200, CUDA_ERROR_INVALID_CONTEXT,
  CUDA_ERROR_NO_BINARY_FOR_GPU = 209, CUDA_ERROR_INVALID_PTX = 218, CUDA_ERROR_FILE_NOT_FOUND = 301,
  CUDA_ERROR_INVALID_HANDLE = 400, CUDA_ERROR_NOT_FOUND = 500, CUDA_ERROR_NOT_READY = 600,
  CUDA_ERROR_ILLEGAL_ADDRESS = 700, CUDA_ERROR_CONTEXT_IS_DESTROYED = 709,
  CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED = 712, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
  CUDA_ERROR_MISALIGNED_ADDRESS = 716, CUDA_ERROR_LAUNCH_FAILED = 719, CUDA_ERROR_NOT_PERMITTED = 800,
  CUDA_ERROR_NOT_SUPPORTED, CUDA_ERROR_UNSUPPORTED_LIMIT = 215, CUDA_ERROR_ILLEGAL_STATE = 401,
  CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES = 701, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704,
  CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE = 720,
  CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED = 900, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
  CUDA_ERROR_STREAM_CAPTURE_MERGE, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
  CUDA_ERROR_STREAM_CAPTURE_ISOLATION, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, CUDA_ERROR_CAPTURED_EVENT,
  CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE = 910,
  CU_LIMIT_PRINTF_FIFO_SIZE = 1, CU_EVENT_INTERPROCESS = 4, CU_STREAM_WAIT_VALUE_GEQ = 0,
  CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
  CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS = 88,
  CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
  CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2, CU_POINTER_ATTRIBUTE_IS_MANAGED = 8, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
  CU_MEMORYTYPE_HOST = 1, CU_MEMORYTYPE_DEVICE,
  CU_JIT_MAX_REGISTERS = 0, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3, CU_FUNC_ATTRIBUTE_NUM_REGS,
  CU_JIT_WALL_TIME = 2, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, CU_JIT_ERROR_LOG_BUFFER,
  CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_INPUT_PTX = 1,
  CU_LIMIT_STACK_SIZE = 0, CU_LIMIT_MALLOC_HEAP_SIZE = 2,
  CU_STREAM_NON_BLOCKING = 1, CU_EVENT_DISABLE_TIMING = 2, CU_MEM_ATTACH_GLOBAL = 1,
  CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM = 2,
};
#define CU_STREAM_PER_THREAD ((CUstream)2)
#define CU_LAUNCH_PARAM_END ((void *)0)
#define CU_LAUNCH_PARAM_BUFFER_POINTER ((void *)1)
#define CU_LAUNCH_PARAM_BUFFER_SIZE ((void *)2)

typedef struct {
  size_t srcXInBytes, srcY; int srcMemoryType; const void *srcHost; CUdeviceptr srcDevice; void *srcArray;
  size_t srcPitch;
  size_t dstXInBytes, dstY; int dstMemoryType; void *dstHost; CUdeviceptr dstDevice; void *dstArray;
  size_t dstPitch, WidthInBytes, Height;
} CUDA_MEMCPY2D;
typedef struct {
  size_t srcXInBytes, srcY, srcZ, srcLOD; int srcMemoryType; const void *srcHost; CUdeviceptr srcDevice;
  void *srcArray, *reserved0; size_t srcPitch, srcHeight;
  size_t dstXInBytes, dstY, dstZ, dstLOD; int dstMemoryType; void *dstHost; CUdeviceptr dstDevice;
  void *dstArray, *reserved1; size_t dstPitch, dstHeight, WidthInBytes, Height, Depth;
} CUDA_MEMCPY3D;
typedef struct {
  unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
  CUstream hStream; void *attrs; unsigned numAttrs;
} CUlaunchConfig;

CUresult cuInit(unsigned), cuGetErrorName(CUresult, const char **), cuGetErrorString(CUresult, const char **),
  cuGetProcAddress_v2(const char *, void **, int, unsigned long long, int *), cuDestroyExternalMemory(void *),
  cuDeviceGetCount(int *), cuDeviceGet(CUdevice *, int), cuDeviceGetName(char *, int, CUdevice),
  cuDeviceTotalMem(size_t *, CUdevice), cuDeviceGetAttribute(int *, int, CUdevice),
  cuDevicePrimaryCtxRetain(CUcontext *, CUdevice), cuDevicePrimaryCtxRelease(CUdevice),
  cuDevicePrimaryCtxReset(CUdevice), cuDevicePrimaryCtxGetState(CUdevice, unsigned *, int *),
  cuCtxCreate_v2(CUcontext *, unsigned, CUdevice), cuCtxDestroy(CUcontext), cuCtxPushCurrent(CUcontext),
  cuCtxPopCurrent(CUcontext *), cuCtxGetCurrent(CUcontext *), cuCtxSetCurrent(CUcontext),
  cuCtxGetDevice(CUdevice *), cuCtxSynchronize(void), cuCtxSetLimit(int, size_t), cuCtxGetLimit(size_t *, int),
  cuModuleLoad(CUmodule *, const char *), cuModuleLoadData(CUmodule *, const void *), cuModuleUnload(CUmodule),
  cuModuleGetFunction(CUfunction *, CUmodule, const char *),
  cuModuleGetGlobal(CUdeviceptr *, size_t *, CUmodule, const char *),
  cuLinkCreate(unsigned, CUjit_option *, void **, CUlinkState *), cuLinkDestroy(CUlinkState),
  cuLinkAddData(CUlinkState, int, void *, size_t, const char *, unsigned, CUjit_option *, void **),
  cuLinkComplete(CUlinkState, void **, size_t *),
  cuLibraryLoadFromFile(CUlibrary *, const char *, CUjit_option *, void **, unsigned, void *, void **, unsigned),
  cuLibraryGetKernel(CUkernel *, CUlibrary, const char *), cuLibraryUnload(CUlibrary),
  cuFuncGetAttribute(int *, int, CUfunction), cuFuncSetAttribute(CUfunction, int, int),
  cuFuncGetParamInfo(CUfunction, size_t, size_t *, size_t *),
  cuOccupancyMaxPotentialBlockSize(int *, int *, CUfunction, size_t (*)(int), size_t, int),
  cuOccupancyMaxActiveBlocksPerMultiprocessor(int *, CUfunction, int, size_t),
  cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream,
                 void **, void **),
  cuLaunchKernelEx(const CUlaunchConfig *, CUfunction, void **, void **),
  cuMemGetInfo(size_t *, size_t *), cuMemAlloc(CUdeviceptr *, size_t), cuMemFree(CUdeviceptr),
  cuMemAllocPitch(CUdeviceptr *, size_t *, size_t, size_t, unsigned),
  cuMemAllocManaged(CUdeviceptr *, size_t, unsigned), cuMemHostAlloc(void **, size_t, unsigned),
  cuMemFreeHost(void *), cuMemHostRegister(void *, size_t, unsigned), cuMemHostUnregister(void *),
  cuMemHostGetDevicePointer(CUdeviceptr *, void *, unsigned),
  cuMemGetAddressRange(CUdeviceptr *, size_t *, CUdeviceptr), cuPointerGetAttribute(void *, int, CUdeviceptr),
  cuMemcpy(CUdeviceptr, CUdeviceptr, size_t), cuMemcpyHtoD(CUdeviceptr, const void *, size_t),
  cuMemcpyDtoH(void *, CUdeviceptr, size_t), cuMemcpyDtoD(CUdeviceptr, CUdeviceptr, size_t),
  cuMemcpyHtoDAsync(CUdeviceptr, const void *, size_t, CUstream),
  cuMemcpyDtoHAsync(void *, CUdeviceptr, size_t, CUstream),
  cuMemcpy2D(const CUDA_MEMCPY2D *), cuMemcpy3D(const CUDA_MEMCPY3D *),
  cuMemsetD8(CUdeviceptr, unsigned char, size_t), cuMemsetD32(CUdeviceptr, unsigned, size_t),
  cuMemsetD2D16(CUdeviceptr, size_t, unsigned short, size_t, size_t),
  cuStreamCreate(CUstream *, unsigned), cuStreamDestroy(CUstream), cuStreamQuery(CUstream),
  cuStreamSynchronize(CUstream), cuStreamWaitEvent(CUstream, CUevent, unsigned),
  cuStreamAddCallback(CUstream, void (*)(CUstream, CUresult, void *), void *, unsigned),
  cuLaunchHostFunc(CUstream, void (*)(void *), void *),
  cuEventCreate(CUevent *, unsigned), cuEventDestroy(CUevent), cuEventRecord(CUevent, CUstream),
  cuEventQuery(CUevent), cuEventSynchronize(CUevent), cuEventElapsedTime(float *, CUevent, CUevent),
  cuCtxEnablePeerAccess(CUcontext, unsigned), cuCtxDisablePeerAccess(CUcontext),
  cuDeviceCanAccessPeer(int *, CUdevice, CUdevice), cuCtxRecordEvent(CUcontext, CUevent),
  cuCtxWaitEvent(CUcontext, CUevent), cuCtxAttach(CUcontext *, unsigned), cuCtxDetach(CUcontext),
  cuMemcpyPeer(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t),
  cuMemcpyAsync(CUdeviceptr, CUdeviceptr, size_t, CUstream), cuMemsetD32Async(CUdeviceptr, unsigned, size_t, CUstream),
  cuMemAllocAsync(CUdeviceptr *, size_t, CUstream), cuMemFreeAsync(CUdeviceptr, CUstream),
  cuStreamWaitValue32(CUstream, CUdeviceptr, unsigned, unsigned),
  cuStreamWriteValue32(CUstream, CUdeviceptr, unsigned, unsigned),
  cuStreamCreateWithPriority(CUstream *, unsigned, int), cuStreamGetPriority(CUstream, int *),
  cuCtxGetStreamPriorityRange(int *, int *),
  cuLibraryGetModule(CUmodule *, CUlibrary), cuKernelSetAttribute(int, int, CUkernel, CUdevice),
  cuKernelGetAttribute(int *, int, CUkernel, CUdevice),
  cuFuncSetBlockShape(CUfunction, int, int, int), cuParamSetf(CUfunction, int, float),
  cuParamSetv(CUfunction, int, void *, unsigned), cuParamSetSize(CUfunction, unsigned),
  cuLaunchGrid(CUfunction, int, int),
  cuLaunchCooperativeKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                            CUstream, void **);
#include "api-graphs.h"
#endif
