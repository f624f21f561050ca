/* Modules, the JIT linker, libraries, launches, and the lookup of functions. It expects three threads. */
#include "client.h"

#define PREAMBLE ".version 7.8\n.target sm_70\n.address_size 64\n"
static char user[] = PREAMBLE ".extern .global .u32 answer;\n"
  ".visible .entry get (.param .u32 unused, .param .u64 word) { .reg .u32 %r; .reg .u64 %a;\n"
  "ld.param.u64 %a, [word]; ld.global.u32 %r, [answer]; st.u32 [%a], %r; }";
static char definer[] = PREAMBLE ".visible .global .u32 answer = 42;";

static void gets_the_answer(void) {
  CUdeviceptr word = new_word(0);
  OK(launch("get", NULL, 0, word));
  IS(word_at(word), 42);
}

static void names(void) {
  CUfunction function;
  CUdeviceptr table;
  start(0);
  IS(kernel("add"), kernel("add"));
  FAILS(cuModuleGetFunction(&function, module, "absent"), NOT_FOUND);
  FAILS(cuModuleGetFunction(&function, module, "table"), NOT_FOUND);
  FAILS(cuModuleGetFunction(&function, module, NULL), INVALID_VALUE);
  FAILS(launch("helper", NULL, 0, 0), INVALID_VALUE);
  FAILS(cuModuleGetGlobal(&table, NULL, module, "add"), NOT_FOUND);
  OK(cuModuleGetGlobal(&table, NULL, module, "table"));
  function = kernel("greet");
  OK(cuModuleUnload(module));
  FAILS(cuModuleUnload(module), INVALID_HANDLE);
  FAILS(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_HANDLE);
  FAILS(cuMemsetD8(table, 0, 1), INVALID_VALUE);
}

static void bad_images(void) {
  CUmodule bad;
  start(0);
  FAILS(cuModuleLoadData(&bad, NULL), INVALID_VALUE);
  FAILS(cuModuleLoadData(&bad, ""), INVALID_IMAGE);
  FAILS(cuModuleLoadData(&bad, "hello"), INVALID_PTX);
  FAILS(cuModuleLoadData(&bad, user), INVALID_PTX);
  FAILS(cuModuleLoadData(&bad, "\177ELF\2\1\1"), NO_BINARY_FOR_GPU);
  FAILS(cuModuleLoad(&bad, "absent.ptx"), FILE_NOT_FOUND);
  FAILS(launch("texture", NULL, 0, 0), INVALID_PTX);
  OK(cuCtxSynchronize());
}

static void the_linker_fills_in_its_logs(void) {
  char info[8] = "garbage", errors[32];
  CUjit_option options[] = {CU_JIT_WALL_TIME, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
                            CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {(void *)-1, info, (void *)sizeof info, errors, (void *)(sizeof errors - 1)}, *image;
  CUlinkState link;
  size_t size;
  float milliseconds;
  start(0);
  memset(errors, 'x', sizeof errors);
  OK(cuLinkCreate(5, options, values, &link));
  OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, user, sizeof user, "user.ptx", 0, NULL, NULL));
  FAILS(cuLinkComplete(link, &image, &size), INVALID_PTX);
  OK(strcmp(errors, "unresolved symbol answer\n  dec"));
  IS(errors[sizeof errors - 1], 'x');
  IS(values[4], strlen(errors));
  IS(info[0], 0);
  memcpy(&milliseconds, &values[0], sizeof milliseconds);
  IS(milliseconds >= 0, 1);
  OK(cuLinkDestroy(link));
  FAILS(cuLinkDestroy(link), INVALID_HANDLE);
}

static void a_linked_image_can_be_kept(void) {
  CUlinkState link;
  CUmodule first;
  void *image;
  size_t size;
  start(0);
  OK(cuLinkCreate(0, NULL, NULL, &link));
  OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, user, sizeof user, NULL, 0, NULL, NULL));
  OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, definer, sizeof definer - 1, NULL, 0, NULL, NULL));
  OK(cuLinkComplete(link, &image, &size));
  void *copy = memcpy(malloc(size), image, size);
  OK(cuModuleLoadData(&first, image) | cuModuleLoadData(&module, image));
  IS(first != module, 1);
  OK(cuLinkDestroy(link));
  gets_the_answer();
  module = first;
  gets_the_answer();
  start(0);
  OK(cuModuleLoadData(&module, copy));
  gets_the_answer();
}

static void a_library_serves_every_context(void) {
  CUlibrary library;
  CUkernel add;
  unsigned amount = 4;
  OK(cuInit(0));
  OK(cuLibraryLoadFromFile(&library, "kernels.ptx", NULL, NULL, 0, NULL, NULL, 0));
  FAILS(cuLibraryGetKernel(&add, library, "absent"), NOT_FOUND);
  OK(cuLibraryGetKernel(&add, library, "add"));
  for (int round = 0; round < 2; round++) {
    OK(create_context(&context, 0));
    CUdeviceptr word = new_word(1);
    void *parameters[] = {&amount, &word};
    CUlaunchConfig configuration = {.gridDimX = 2, .gridDimY = 1, .gridDimZ = 1, .blockDimX = 3, .blockDimY = 1, .blockDimZ = 1};
    OK(cuLaunchKernelEx(&configuration, (CUfunction)add, parameters, NULL));
    IS(word_at(word), 25);
  }
  OK(cuLibraryUnload(library));
  FAILS(cuLaunchKernel((CUfunction)add, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_HANDLE);
}

static void every_context_reaches_a_managed_variable(void) {
  CUmodule own;
  CUdeviceptr word;
  start(0);
  CUcontext first = context;
  OK(cuModuleLoadData(&own, ".version 7.8 .target sm_75 .address_size 64 .global .attribute(.managed) .u32 word = 5;"));
  OK(cuModuleGetGlobal(&word, NULL, own, "word"));
  start(1);
  OK(launch("add", NULL, 2, word));
  OK(cuCtxSynchronize());
  IS(*(unsigned *)word, 7);
  OK(cuCtxDestroy(first));
  OK(launch("add", NULL, 2, word));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void local_memory_counts_that_of_callees(void) {
  int bytes;
  start(0);
  OK(cuFuncGetAttribute(&bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel("add")));
  IS(bytes, 0);
  OK(cuModuleLoadData(&module, ".version 7.8 .target sm_75 .address_size 64 .func inner() { .local .b8 a[3000]; }"
                               ".entry outer() { .local .b8 b[1000]; call inner; }"));
  OK(cuFuncGetAttribute(&bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel("outer")));
  IS(bytes / 100, 40);
}

static void parameters_in_a_buffer(void) {
  size_t offset, size;
  start(0);
  OK(cuFuncGetParamInfo(kernel("add"), 1, &offset, &size));
  IS(offset, 8);
  struct { unsigned amount; CUdeviceptr word; } buffer = {1, new_word(0)};
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  FAILS(cuLaunchKernel(kernel("add"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra), INVALID_VALUE);
  size = sizeof buffer + 8;
  FAILS(cuLaunchKernel(kernel("add"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra), LAUNCH_OUT_OF_RESOURCES);
  size = sizeof buffer;
  OK(cuLaunchKernel(kernel("add"), 2, 3, 5, 7, 11, 13, 0, NULL, NULL, extra));
  FAILS(cuLaunchKernel(kernel("add"), 1, 1, 1, 1, 1, 1, 0, NULL, extra, extra), INVALID_VALUE);
  FAILS(cuLaunchKernel(kernel("add"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_VALUE);
  IS(word_at(buffer.word), 30030);
}

static void launches_that_a_gpu_refuses(void) {
  start(0);
  CUfunction tile = kernel("tile");
  FAILS(cuLaunchKernel(tile, 0, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_VALUE);
  FAILS(cuLaunchKernel(tile, 1, 1, 1, 65, 1, 1, 0, NULL, NULL, NULL), INVALID_VALUE);
  FAILS(cuLaunchKernel(tile, 1, 1, 1, 64, 1, 1, 48 << 10, NULL, NULL, NULL), INVALID_VALUE);
  FAILS(cuFuncSetAttribute(tile, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20), INVALID_VALUE);
  OK(cuFuncSetAttribute(tile, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 48 << 10));
  OK(cuLaunchKernel(tile, 1, 1, 1, 64, 1, 1, 48 << 10, NULL, NULL, NULL));
  OK(cuCtxSynchronize());
  start(0);
  FAILS(cuLaunchKernel(tile, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_HANDLE);
}

static size_t half_a_kilobyte_each(int threads) { return (size_t)threads * 512; }

static void occupancy(void) {
  int grid, block, value;
  start(0);
  OK(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel("add")));
  IS(value, 1024);
  OK(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel("tile")));
  IS(value, 1024);
  OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, kernel("add"), NULL, 0, 0));
  IS(grid, 8);
  IS(block, 256);
  OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, kernel("tile"), NULL, 0, 0));
  IS(block, 64);
  OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, kernel("add"), half_a_kilobyte_each, 0, 200));
  IS(block, 96);
  OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&value, kernel("tile"), 128, 0));
  IS(value, 0);
}

static void functions_are_found_by_version(void) {
  CUresult (*old)(CUcontext *, unsigned, CUdevice), (*latest)(CUcontext *, void *, unsigned, CUdevice);
  CUdriverProcAddressQueryResult outcome;
  CUdevice device;
  void *function;
  OK(cuGetProcAddress_v2("cuCtxCreate", (void **)&old, 3020, 0, &outcome) | outcome);
  OK(cuGetProcAddress_v2("cuCtxCreate", (void **)&latest, 13000, 0, NULL));
  OK(cuGetProcAddress_v2("cuNothing", &function, 13000, 0, &outcome));
  IS(function, NULL);
  IS(outcome, 1);
  OK(cuInit(0) | old(&context, 0, 1) | cuCtxGetDevice(&device));
  IS(device, 1);
  OK(latest(&context, NULL, 0, 0) | cuCtxGetDevice(&device));
  IS(device, 0);
  FAILS(cuDestroyExternalMemory(NULL), NOT_SUPPORTED);
}

static void a_kernel_has_attributes_without_a_context(void) {
  CUlibrary library;
  CUkernel tile;
  int bytes;
  OK(cuInit(0));
  OK(cuLibraryLoadFromFile(&library, "kernels.ptx", NULL, NULL, 0, NULL, NULL, 0));
  OK(cuLibraryGetKernel(&tile, library, "tile"));
  FAILS(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20, tile, 1), INVALID_VALUE);
  OK(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000, tile, 1));
  OK(cuKernelGetAttribute(&bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, tile, 1));
  IS(bytes, 60000);
  for (int device = 0; device < 2; device++) {
    start(device);
    IS(cuLaunchKernel((CUfunction)tile, 1, 1, 1, 1, 1, 1, 60000, NULL, NULL, NULL), device ? 0 : CUDA_ERROR_INVALID_VALUE);
  }
  OK(cuLibraryGetModule(&module, library));
  FAILS(cuModuleUnload(module), NOT_PERMITTED);
}

static void the_oldest_way_to_launch(void) {
  start(0);
  CUfunction add = kernel("add");
  CUdeviceptr word = new_word(0);
  OK(cuFuncSetBlockShape(add, 2, 1, 1) | cuParamSetSize(add, 16));
  /* The bits of this number are 1. */
  OK(cuParamSetf(add, 0, 0x1p-149f) | cuParamSetv(add, 8, &word, sizeof word));
  OK(cuLaunchGrid(add, 3, 5));
  IS(word_at(word), 30);
}

static void the_blocks_of_a_cooperative_launch_meet(void) {
  int each, multiprocessors;
  start(0);
  CUfunction meet = work("meet");
  CUdeviceptr word = new_word(0);
  void *parameters[] = {&word};
  OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, meet, 1, 0));
  OK(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
  unsigned blocks = each * multiprocessors;
  FAILS(cuLaunchCooperativeKernel(meet, blocks + 1, 1, 1, 1, 1, 1, 0, NULL, parameters),
        COOPERATIVE_LAUNCH_TOO_LARGE);
  for (int round = 0; round < 2; round++) OK(cuLaunchCooperativeKernel(meet, blocks, 1, 1, 1, 1, 1, 0, NULL, parameters));
  IS(word_at(word), 2 * blocks * blocks);
  OK(RUN(meet, NULL, &word));
  FAILS(cuCtxSynchronize(), LAUNCH_FAILED);
}

static void reserved_shared_memory_is_apart_from_variables(void) {
  start(0);
  CUdeviceptr word = new_word(0);
  OK(RUN(work("reserved"), NULL, &word));
  IS(word_at(word), 12);
}

MAIN(CASE(a_kernel_has_attributes_without_a_context), CASE(the_oldest_way_to_launch),
     CASE(the_blocks_of_a_cooperative_launch_meet), CASE(reserved_shared_memory_is_apart_from_variables),
     CASE(names), CASE(bad_images), CASE(the_linker_fills_in_its_logs), CASE(a_linked_image_can_be_kept),
     CASE(a_library_serves_every_context), CASE(parameters_in_a_buffer), CASE(launches_that_a_gpu_refuses),
     CASE(every_context_reaches_a_managed_variable), CASE(occupancy),
     CASE(local_memory_counts_that_of_callees), CASE(functions_are_found_by_version))
