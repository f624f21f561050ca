/* Devices, contexts, memory and copies. It expects two devices of 64 MiB. */
#include "client.h"

static void before_initialization(void) {
  int count;
  const char *text;
  FAILS(cuDeviceGetCount(&count), NOT_INITIALIZED);
  OK(cuGetErrorName(CUDA_ERROR_ILLEGAL_ADDRESS, &text));
  OK(strcmp(text, "CUDA_ERROR_ILLEGAL_ADDRESS"));
  FAILS(cuGetErrorString(12345, &text), INVALID_VALUE);
  IS(text, NULL);
  FAILS(cuInit(1), INVALID_VALUE);
}

static void devices(void) {
  int value;
  char name[64], cut[5];
  OK(cuInit(0));
  FAILS(cuDeviceGet(&value, 2), INVALID_DEVICE);
  FAILS(cuDeviceGet(&value, -1), INVALID_DEVICE);
  FAILS(cuDeviceGet(NULL, 0), INVALID_VALUE);
  OK(cuDeviceGetName(name, sizeof name, 1));
  IS(strstr(name, "CPU") != NULL, 1);
  OK(cuDeviceGetName(cut, sizeof cut, 0));
  IS(strlen(cut), 4);
  OK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
  IS(value, 32);
  OK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0));
  IS(value, 0);
  FAILS(cuDeviceGetAttribute(&value, 9999, 0), INVALID_VALUE);
}

static void stack_of_contexts(void) {
  CUcontext first, second, found;
  CUdevice device;
  OK(cuInit(0));
  FAILS(cuCtxGetDevice(&device), INVALID_CONTEXT);
  FAILS(cuCtxPopCurrent(&found), INVALID_CONTEXT);
  OK(create_context(&first, 0));
  OK(create_context(&second, 1));
  OK(cuCtxGetDevice(&device));
  IS(device, 1);
  OK(cuCtxPopCurrent(&found));
  IS(found, second);
  OK(cuCtxPushCurrent(second));
  OK(cuCtxDestroy(first));
  OK(cuCtxDestroy(second));
  FAILS(cuCtxSynchronize(), CONTEXT_IS_DESTROYED);
  FAILS(cuCtxDestroy(second), INVALID_CONTEXT);
  FAILS(cuCtxSetCurrent(second), INVALID_CONTEXT);
  OK(cuCtxSetCurrent(NULL));
  OK(cuCtxGetCurrent(&found));
  IS(found, NULL);
}

static void primary_context(void) {
  CUcontext again;
  unsigned flags;
  int is_active;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuDevicePrimaryCtxRetain(&again, 0));
  IS(again, context);
  OK(cuCtxSetCurrent(context));
  CUdeviceptr word = new_word(7);
  OK(cuDevicePrimaryCtxRelease(0));
  IS(word_at(word), 7);
  OK(cuDevicePrimaryCtxReset(0));
  OK(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
  IS(is_active, 0);
  OK(cuDevicePrimaryCtxRetain(&again, 0));
  IS(again, context);
  FAILS(cuMemFree(word), INVALID_VALUE);
}

static void limits(void) {
  size_t size;
  start(0);
  OK(cuCtxGetLimit(&size, CU_LIMIT_MALLOC_HEAP_SIZE));
  IS(size, 8 << 20);
  OK(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 1 << 20));
  OK(cuCtxGetLimit(&size, CU_LIMIT_MALLOC_HEAP_SIZE));
  IS(size, 1 << 20);
  OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096));
  FAILS(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 1 << 20), INVALID_VALUE);
  OK(cuCtxGetLimit(&size, CU_LIMIT_STACK_SIZE));
  IS(size, 4096);
  OK(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, 2 << 20));
  OK(cuLaunchKernel(kernel("greet"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
  FAILS(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, 4 << 20), INVALID_VALUE);
}

static void memory_runs_out_and_comes_back(void) {
  CUdeviceptr large, more;
  size_t left, total;
  start(0);
  OK(cuMemAlloc(&large, 48 << 20));
  OK(cuMemGetInfo(&left, &total));
  IS(left, 16 << 20);
  IS(total, 64 << 20);
  FAILS(cuMemAlloc(&more, 17 << 20), OUT_OF_MEMORY);
  FAILS(cuMemAlloc(&more, SIZE_MAX), OUT_OF_MEMORY);
  FAILS(cuMemAllocManaged(&more, SIZE_MAX, CU_MEM_ATTACH_GLOBAL), OUT_OF_MEMORY);
  FAILS(cuMemAlloc(&more, 0), INVALID_VALUE);
  FAILS(cuMemFree(large + 1), INVALID_VALUE);
  OK(cuMemFree(large));
  FAILS(cuMemFree(large), INVALID_VALUE);
  OK(cuMemAlloc(&more, 64 << 20));
  OK(cuCtxDestroy(context));
  start(0);
  OK(cuMemAlloc(&more, 64 << 20));
}

static void ranges(void) {
  CUdeviceptr block, table, base;
  size_t size;
  start(0);
  OK(cuMemAlloc(&block, 100));
  OK(cuMemGetAddressRange(&base, &size, block + 99));
  IS(base, block);
  IS(size, 100);
  FAILS(cuMemGetAddressRange(&base, &size, block + 100), NOT_FOUND);
  OK(cuModuleGetGlobal(&table, NULL, module, "table"));
  OK(cuMemGetAddressRange(&base, &size, table + 8));
  IS(base, table);
  IS(size, 16);
  IS(word_at(table + 8), 3);
  FAILS(cuMemFree(table), INVALID_VALUE);
  FAILS(cuMemsetD8(table, 0, 17), INVALID_VALUE);
}

static void copies_are_checked(void) {
  char bytes[8] = "abcdefg";
  start(0);
  CUdeviceptr word = new_word(5), other = new_word(6);
  FAILS(cuMemcpyHtoD(word, bytes, 5), INVALID_VALUE);
  FAILS(cuMemcpyHtoD(word + 1, bytes, SIZE_MAX), INVALID_VALUE);
  FAILS(cuMemcpyHtoD((CUdeviceptr)bytes, bytes, 1), INVALID_VALUE);
  FAILS(cuMemcpyDtoH((void *)other, word, 4), INVALID_VALUE);
  FAILS(cuMemcpyDtoH(NULL, word, 4), INVALID_VALUE);
  FAILS(cuMemsetD32(word + 1, 0, 1), INVALID_VALUE);
  OK(cuMemcpyHtoD(0, NULL, 0));
  IS(word_at(word), 5);
  OK(cuMemcpy(word, (CUdeviceptr)bytes, 4));
  OK(cuMemcpy((CUdeviceptr)bytes + 3, word, 4));
  OK(strcmp(bytes, "abcabcd"));
  OK(cuMemFree(other));
  FAILS(cuMemcpy(word, other, 4), INVALID_VALUE);
}

static void rectangles(void) {
  CUdeviceptr rows;
  size_t pitch;
  char back[3][6];
  start(0);
  OK(cuMemAllocPitch(&rows, &pitch, 6, 3, 4));
  IS(pitch, 512);
  OK(cuMemsetD2D16(rows, pitch, '.' | ',' << 8, 3, 3));
  CUDA_MEMCPY2D in = {.srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = "abcdefghi", .srcPitch = 3,
                      .srcXInBytes = 1, .srcY = 1, .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = rows,
                      .dstPitch = pitch, .dstXInBytes = 3, .dstY = 1, .WidthInBytes = 2, .Height = 2};
  OK(cuMemcpy2D(&in));
  CUDA_MEMCPY2D out = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = rows, .srcPitch = pitch,
                       .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = back, .dstPitch = 6,
                       .WidthInBytes = 6, .Height = 3};
  OK(cuMemcpy2D(&out));
  OK(memcmp(back, ".,.,.," ".,.ef," ".,.hi,", sizeof back));
  out.srcY = 1;
  FAILS(cuMemcpy2D(&out), INVALID_VALUE);
  in.srcPitch = 2;
  FAILS(cuMemcpy2D(&in), INVALID_VALUE);
}

static void cuboids(void) {
  CUdeviceptr cube;
  char back[9] = "";
  start(0);
  OK(cuMemAlloc(&cube, 27));
  OK(cuMemcpyHtoD(cube, "abcdefghijklmnopqrstuvwxyz!", 27));
  CUDA_MEMCPY3D corner = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = cube, .srcPitch = 3,
                          .srcHeight = 3, .srcXInBytes = 1, .srcY = 1, .srcZ = 1,
                          .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = back, .dstPitch = 2, .dstHeight = 2,
                          .WidthInBytes = 2, .Height = 2, .Depth = 2};
  OK(cuMemcpy3D(&corner));
  OK(strcmp(back, "noqrwxz!"));
  corner.srcZ = 0, corner.srcY = 2;
  FAILS(cuMemcpy3D(&corner), INVALID_VALUE);
  corner.srcZ = 2, corner.srcY = 1;
  FAILS(cuMemcpy3D(&corner), INVALID_VALUE);
}

static void pinned_and_managed_memory_is_everywhere(void) {
  CUdeviceptr managed;
  unsigned type, is_managed = 0;
  start(0);
  volatile unsigned *pinned = new_pinned_word();
  OK(cuMemAllocManaged(&managed, 4, CU_MEM_ATTACH_GLOBAL));
  *(unsigned *)managed = 10;
  for (int device = 0; device < 2; device++) {
    if (device) start(device);
    OK(launch("add", NULL, 1, (CUdeviceptr)pinned));
    OK(launch("add", NULL, 2, managed));
    OK(cuCtxSynchronize());
  }
  IS(*pinned, 2);
  IS(*(unsigned *)managed, 14);
  OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)pinned));
  IS(type, CU_MEMORYTYPE_HOST);
  OK(cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, managed));
  IS(is_managed, 1);
  FAILS(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)&type), INVALID_VALUE);
  FAILS(cuMemFree((CUdeviceptr)pinned), INVALID_VALUE);
  OK(cuMemFreeHost((void *)pinned));
  OK(launch("add", NULL, 1, (CUdeviceptr)pinned));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void registered_memory(void) {
  static unsigned words[100];
  CUdeviceptr third;
  start(0);
  OK(cuMemHostRegister(words + 1, 40, 0));
  FAILS(cuMemHostRegister(words + 10, 40, 0), HOST_MEMORY_ALREADY_REGISTERED);
  FAILS(cuMemHostRegister((void *)"constant", 8, 0), INVALID_VALUE);
  FAILS(cuMemHostRegister((void *)4096, 8, 0), INVALID_VALUE);
  OK(cuMemHostGetDevicePointer(&third, words + 3, 0));
  OK(launch("add", NULL, 9, third));
  FAILS(cuMemHostUnregister(words), HOST_MEMORY_NOT_REGISTERED);
  OK(cuMemHostUnregister(words + 1));
  IS(words[3], 9);
  OK(launch("add", NULL, 9, third));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void another_device_is_reached_by_copies(void) {
  int ordinal;
  start(1);
  CUdeviceptr far = new_word(42);
  start(0);
  CUdeviceptr near = new_word(0);
  OK(cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, far));
  IS(ordinal, 1);
  OK(cuMemcpyDtoD(near, far, 4));
  IS(word_at(near), 42);
  OK(launch("add", NULL, 1, far));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void the_host_cannot_follow_a_device_pointer(void) {
  int status;
  start(0);
  CUdeviceptr word = new_word(0);
  if (fork() == 0) _exit(*(volatile unsigned *)word);
  wait(&status);
  IS(WIFSIGNALED(status), 1);
}

static void a_kernel_cannot_write_beside_registered_memory(void) {
  static _Alignas(64) unsigned words[16];
  CUdeviceptr inside;
  for (int first = 4; first <= 5; first++)
    for (int offset = -4; offset <= 8; offset += 12) {
      start(0);
      OK(cuMemHostRegister(words + first, 8, 0));
      OK(cuMemHostGetDevicePointer(&inside, words + first, 0));
      OK(launch("add", NULL, 1, inside + 4) | launch("add", NULL, 1, inside + offset));
      FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
      OK(cuCtxDestroy(context));
    }
  IS(words[3] | words[4] | words[7], 0);
  IS(words[5], 2);
  IS(words[6], 2);
}

static void a_peer_is_reached_once_that_is_enabled(void) {
  int can;
  start(1);
  CUcontext peer = context;
  CUdeviceptr early = new_word(1);
  start(0);
  OK(cuDeviceCanAccessPeer(&can, 0, 1));
  IS(can, 1);
  FAILS(cuCtxDisablePeerAccess(peer), PEER_ACCESS_NOT_ENABLED);
  FAILS(cuCtxEnablePeerAccess(context, 0), INVALID_CONTEXT);
  OK(cuCtxEnablePeerAccess(peer, 0));
  FAILS(cuCtxEnablePeerAccess(peer, 0), PEER_ACCESS_ALREADY_ENABLED);
  OK(cuCtxPushCurrent(peer));
  CUdeviceptr late = new_word(2);
  OK(cuCtxSynchronize());
  OK(cuCtxPopCurrent(NULL));
  OK(launch("add", NULL, 10, early) | launch("add", NULL, 10, late));
  OK(cuCtxDisablePeerAccess(peer));
  IS(word_at(early) + word_at(late), 23);
  OK(launch("add", NULL, 1, late));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void a_copy_between_devices_takes_turns_with_both(void) {
  start(1);
  CUcontext peer = context;
  CUdeviceptr far = new_word(1);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  CUfunction add = kernel("add");
  unsigned ten = 10;
  OK(cuCtxSynchronize() | RUN(add, stream, &ten, &far));
  start(0);
  CUdeviceptr near = new_word(0);
  OK(cuMemcpyPeer(near, context, far, peer, 4));
  OK(RUN(add, stream, &ten, &far));
  OK(cuStreamSynchronize(stream));
  IS(word_at(near), 11);
}

static void a_large_upload_arrives_whole(void) {
  enum { WORDS = 1300001 };
  static unsigned sent[WORDS], back[WORDS];
  CUdeviceptr array;
  start(0);
  OK(cuMemAlloc(&array, sizeof sent));
  for (unsigned round = 0; round < 2; round++) {
    for (unsigned i = 0; i < WORDS; i++) sent[i] = i + round;
    OK(cuMemcpyHtoD(array, sent, sizeof sent));
    memset(sent, 0, sizeof sent);
    OK(cuMemcpyDtoH(back, array, sizeof back));
    for (unsigned i = 0; i < WORDS; i++) IS(back[i], i + round);
    new_stream(CU_STREAM_NON_BLOCKING);
  }
}

static void the_last_to_detach_destroys_a_context(void) {
  CUcontext same;
  start(0);
  OK(cuCtxAttach(&same, 0));
  OK(cuCtxDetach(same));
  OK(cuCtxSynchronize());
  OK(cuCtxDetach(context));
  FAILS(cuCtxSetCurrent(context), INVALID_CONTEXT);
}

static void no_memory_starts_with_zeros(void) {
  unsigned *pinned;
  CUdeviceptr managed, device;
  start(0);
  OK(cuMemAlloc(&device, 4) | cuMemAllocManaged(&managed, 4, CU_MEM_ATTACH_GLOBAL));
  IS(word_at(managed) != 0 && word_at(device) != 0, 1);
  for (unsigned flags = 0; flags <= 2; flags++) {
    OK(cuMemHostAlloc((void **)&pinned, 8 << 20, flags));
    IS(pinned[0] != 0 && pinned[(2 << 20) - 1] != 0, 1);
  }
}

/* A process may have only 65,530 mappings. */
static void a_hundred_thousand_managed_allocations(void) {
  enum { COUNT = 100000 };
  static CUdeviceptr words[COUNT];
  start(0);
  for (int i = 0; i < COUNT; i++) {
    OK(cuMemAllocManaged(&words[i], 4, CU_MEM_ATTACH_GLOBAL));
    *(int *)words[i] = i;
  }
  for (int i = 0; i < COUNT; i += 2) OK(cuMemFree(words[i]));
  for (int i = 1; i < COUNT; i += 998) OK(launch("add", NULL, 7, words[i]));
  OK(cuCtxSynchronize());
  for (int i = 1; i < COUNT; i += 2) IS(*(int *)words[i], i + (i % 998 == 1 ? 7 : 0));
}

MAIN(CASE(a_hundred_thousand_managed_allocations), CASE(no_memory_starts_with_zeros),
     CASE(a_kernel_cannot_write_beside_registered_memory), CASE(a_peer_is_reached_once_that_is_enabled),
     CASE(a_copy_between_devices_takes_turns_with_both), CASE(a_large_upload_arrives_whole),
     CASE(the_last_to_detach_destroys_a_context), CASE(before_initialization), CASE(devices), CASE(stack_of_contexts), CASE(primary_context), CASE(limits),
     CASE(memory_runs_out_and_comes_back), CASE(ranges), CASE(copies_are_checked), CASE(rectangles),
     CASE(cuboids), CASE(pinned_and_managed_memory_is_everywhere), CASE(registered_memory),
     CASE(another_device_is_reached_by_copies), CASE(the_host_cannot_follow_a_device_pointer))
