/* A stand-in for NVIDIA's libcuda.so.1. It executes no PTX: it records each call, holds the caller
   to the driver's rules, and fails on request. Its `__main` prints argv and returns argc. Any other
   kernel prints its parameters, and adds 1 to the first byte of each buffer among them.

   STANDIN_LOG         the file that gets one line a call
   STANDIN_MODULES     the file that gets each module given to the linker, and a NUL after it
   STANDIN_FAIL        "FUNCTION CODE [N]": the Nth call (or every call) of it returns CODE
   STANDIN_HANG        a function that never returns
   STANDIN_JIT_LOG     what a failing linker puts in the error log
   STANDIN_FREE        bytes of free memory (16 GiB)
   STANDIN_MOST_STACK  the largest stack that cuCtxSetLimit takes (512 KiB)
   STANDIN_SM          the compute capability (86)
   STANDIN_STATUS      the kernel's status, in place of argc; "none" leaves it unwritten
   STANDIN_PARAMETERS  the sizes of another kernel's parameters, such as "8 4"

   With -DWITH_CUDA_H the types and prototypes are NVIDIA's own, which checks those below. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef WITH_CUDA_H
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#else
typedef int CUresult, CUdevice, CUdevice_attribute, CUfunction_attribute, CUlimit, CUjit_option, CUjitInputType;
typedef unsigned long long CUdeviceptr;
typedef void *CUcontext, *CUlinkState, *CUmodule, *CUfunction, *CUstream;
#endif

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2 };
/* Device addresses are not the host's, so a host pointer that is passed for one is caught. */
#define DEVICE_BASE 0x700000000ull

static char memory[4 << 20], printed[4 << 20], *error_log;
static size_t allocated, error_log_size;
static void **error_log_size_slot;
static int initialized, context, linker, cubin, module, main_kernel, other_kernel, allocations, hung;

static long long setting(const char *name, long long otherwise) {
  return getenv(name) ? strtoll(getenv(name), NULL, 0) : otherwise;
}

static void require(int condition, const char *rule) {
  if (condition) return;
  fprintf(stderr, "stand-in libcuda: broken rule: %s\n", rule);
  abort();
}
#define REQUIRE(condition) require(condition, #condition)

static void append(const char *variable, const char *bytes, size_t size) {
  FILE *file = getenv(variable) ? fopen(getenv(variable), "a") : NULL;
  if (!file) return;
  fwrite(bytes, 1, size, file);
  fclose(file);
}

/* Records a call, and returns the failure that was ordered for it, if any. */
static int enter(const char *function, const char *format, ...) {
  static int calls;
  char line[1024], name[64];
  int code, nth = 0, length = sprintf(line, "%s", function);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line + length, sizeof line - length - 1, format, arguments);
  va_end(arguments);
  strcat(line, "\n");
  append("STANDIN_LOG", line, strlen(line));
  if (getenv("STANDIN_HANG") && !strcmp(getenv("STANDIN_HANG"), function))
    for (hung = 1;;) pause();
  const char *order = getenv("STANDIN_FAIL");
  if (!order || sscanf(order, "%63s %d %d", name, &code, &nth) < 2 || strcmp(name, function)) return 0;
  if (nth && ++calls != nth) return 0;
  if (!strncmp(function, "cuLink", 6) && error_log && getenv("STANDIN_JIT_LOG")) {
    snprintf(error_log, error_log_size, "%s", getenv("STANDIN_JIT_LOG"));
    *error_log_size_slot = (void *)strlen(error_log);
  }
  return code;
}
#define ENTER(...) \
  for (int code = enter(__func__, __VA_ARGS__); code;) return code

/* A driver may wait for its running kernel when the process exits in the ordinary way. */
__attribute__((destructor)) static void unload(void) {
  while (hung) pause();
}

static char *on_host(CUdeviceptr address, size_t size) {
  REQUIRE(context && address >= DEVICE_BASE && address + size <= DEVICE_BASE + allocated);
  return memory + (address - DEVICE_BASE);
}

/* What a kernel prints is held back until a blocking call. */
static void flush_printed(void) {
  fputs(printed, stdout);
  printed[0] = 0;
}

static const struct { int code; const char *name, *text; } errors[] = {
  {1, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
  {2, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
  {34, "CUDA_ERROR_STUB_LIBRARY", "CUDA driver is a stub library"},
  {100, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
  {218, "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed"},
  {500, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
  {700, "CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered"},
  {999, "CUDA_ERROR_UNKNOWN", "unknown error"},
};

static CUresult describe(int code, int name, const char **text) {
  *text = NULL;
  for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
    if (errors[i].code == code) *text = name ? errors[i].name : errors[i].text;
  return *text ? 0 : INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **name) { return describe(error, 1, name); }
CUresult cuGetErrorString(CUresult error, const char **text) { return describe(error, 0, text); }

CUresult cuInit(unsigned flags) {
  ENTER(" %u", flags);
  initialized = 1;
  return 0;
}

CUresult cuDriverGetVersion(int *version) {
  ENTER("");
  *version = 12020;
  return 0;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  ENTER(" %d", ordinal);
  REQUIRE(initialized);
  *device = 7;
  return 0;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  ENTER("");
  REQUIRE(device == 7);
  snprintf(name, length, "Stand-in GPU");
  return 0;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  ENTER(" %d", attribute);
  REQUIRE(device == 7);
  switch ((int)attribute) {
    case 16: *value = 80; return 0;   /* multiprocessors */
    case 39: *value = 2048; return 0; /* resident threads of each */
    case 75: *value = setting("STANDIN_SM", 86) / 10; return 0;
    case 76: *value = setting("STANDIN_SM", 86) % 10; return 0;
    default: return INVALID_VALUE;
  }
}

CUresult cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice device) {
  ENTER(" %u", flags);
  REQUIRE(device == 7 && !context);
  context = 1;
  *handle = (CUcontext)&context;
  return 0;
}

CUresult cuCtxDestroy_v2(CUcontext handle) {
  ENTER("");
  REQUIRE(handle == (CUcontext)&context && context);
  flush_printed();
  context = 0;
  return 0;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  ENTER(" %s %zu", limit == 0 ? "stack" : limit == 2 ? "heap" : "other", value);
  REQUIRE(context);
  if (limit == 0 && value > 512 << 10) return INVALID_VALUE;
  return limit == 0 && value > (size_t)setting("STANDIN_MOST_STACK", 512 << 10) ? OUT_OF_MEMORY : 0;
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total) {
  ENTER("");
  REQUIRE(context);
  *free = setting("STANDIN_FREE", 16ll << 30);
  *total = 80ll << 30;
  return 0;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
  ENTER("");
  REQUIRE(context && size > 0);
  size_t start = (allocated + 255) & ~(size_t)255;
  if (start + size > sizeof memory) return OUT_OF_MEMORY;
  memset(memory + start, 0x55, size);
  allocated = start + size;
  allocations++;
  *address = DEVICE_BASE + start;
  return 0;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  ENTER("");
  on_host(address, 1);
  REQUIRE(allocations-- > 0);
  return 0;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size) {
  ENTER("");
  memcpy(on_host(to, size), from, size);
  return 0;
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size) {
  ENTER("");
  flush_printed();
  memcpy(to, on_host(from, size), size);
  return 0;
}

CUresult cuLinkCreate_v2(unsigned count, CUjit_option *options, void **values, CUlinkState *handle) {
  size_t value[64] = {[7] = 4};
  for (unsigned i = 0; i < count; i++) {
    REQUIRE((unsigned)options[i] < 64);
    value[options[i]] = (size_t)values[i];
    if (options[i] == 6) error_log_size_slot = &values[i];
  }
  ENTER(" optlevel=%zu lineinfo=%zu debuginfo=%zu", value[7], value[13], value[11]);
  REQUIRE(context && !linker && value[5] && value[6]);
  error_log = (char *)value[5];
  error_log_size = value[6];
  linker = 1;
  *handle = (CUlinkState)&linker;
  return 0;
}

CUresult cuLinkAddData_v2(CUlinkState handle, CUjitInputType type, void *data, size_t size, const char *name,
                          unsigned count, CUjit_option *options, void **values) {
  (void)name, (void)options, (void)values;
  ENTER(" type=%d options=%u", type, count);
  REQUIRE(handle == (CUlinkState)&linker && linker);
  REQUIRE(size > 0 && memchr(data, 0, size) == (char *)data + size - 1);
  append("STANDIN_MODULES", data, size);
  return 0;
}

CUresult cuLinkComplete(CUlinkState handle, void **image, size_t *size) {
  ENTER("");
  REQUIRE(handle == (CUlinkState)&linker && linker);
  cubin = 1;
  *image = &cubin;
  if (size) *size = sizeof cubin;
  return 0;
}

CUresult cuLinkDestroy(CUlinkState handle) {
  ENTER("");
  REQUIRE(handle == (CUlinkState)&linker && linker);
  linker = cubin = 0;
  error_log = NULL;
  return 0;
}

CUresult cuModuleLoadData(CUmodule *handle, const void *image) {
  ENTER("");
  REQUIRE(context && image == &cubin && cubin); /* The linker owns the cubin. */
  module = 1;
  *handle = (CUmodule)&module;
  return 0;
}

CUresult cuModuleUnload(CUmodule handle) {
  ENTER("");
  REQUIRE(context && handle == (CUmodule)&module && module);
  module = 0;
  return 0;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule handle, const char *name) {
  ENTER(" %s", name);
  REQUIRE(handle == (CUmodule)&module && module);
  *function = (CUfunction)(strcmp(name, "__main") ? &other_kernel : &main_kernel);
  return 0;
}

/* Every variable has 256 bytes, and they are all the same ones. */
CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule handle, const char *name) {
  static CUdeviceptr variable;
  ENTER(" %s", name);
  REQUIRE(handle == (CUmodule)&module && module);
  if (!variable) variable = DEVICE_BASE + (allocated = (allocated + 511) & ~(size_t)255) - 256;
  *address = variable, *size = 256;
  return 0;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  ENTER(" %d %d", attribute, value);
  REQUIRE(function == (CUfunction)&other_kernel && module);
  return value > 99 << 10 ? INVALID_VALUE : 0;
}

CUresult cuCtxSynchronize(void) {
  ENTER("");
  REQUIRE(context);
  flush_printed();
  return 0;
}

static void run_other_kernel(void **parameters) {
  char *sizes = getenv("STANDIN_PARAMETERS"), *end = printed;
  for (size_t size; sizes && (size = strtoul(sizes, &sizes, 10)); parameters++) {
    CUdeviceptr address = 0;
    if (size == sizeof address) memcpy(&address, *parameters, size);
    end = stpcpy(end, "[");
    if (address - DEVICE_BASE < allocated) ++*on_host(address, 1), end = stpcpy(end, "buffer");
    else while (size--) end += sprintf(end, "%02x", ((unsigned char *)*parameters)[size]);
    end = stpcpy(end, "]");
  }
  strcpy(end, "\n");
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x,
                        unsigned y, unsigned z, unsigned shared, CUstream stream, void **parameters,
                        void **extra) {
  ENTER(" grid=%u,%u,%u block=%u,%u,%u shared=%u", grid_x, grid_y, grid_z, x, y, z, shared);
  REQUIRE(module && !stream && !extra);
  if (function == (CUfunction)&other_kernel) return run_other_kernel(parameters), 0;
  REQUIRE(function == (CUfunction)&main_kernel && parameters);
  CUdeviceptr status = *(CUdeviceptr *)parameters[0], argv = *(CUdeviceptr *)parameters[2];
  int argc = *(int *)parameters[1];
  REQUIRE(status % 4 == 0 && argv % 8 == 0);
  CUdeviceptr *pointers = (CUdeviceptr *)on_host(argv, 8 * argc);
  char *end = printed;
  for (int i = 0; i < argc; i++) {
    on_host(pointers[i], strlen(on_host(pointers[i], 1)) + 1);
    end += sprintf(end, "[%s]", on_host(pointers[i], 1));
  }
  int terminated = argv + 8 * argc + 8 <= DEVICE_BASE + allocated && !pointers[argc];
  strcpy(end, terminated ? "\n" : " and no null pointer\n");
  if (!getenv("STANDIN_STATUS") || strcmp(getenv("STANDIN_STATUS"), "none"))
    *(int *)on_host(status, 4) = setting("STANDIN_STATUS", argc);
  return 0;
}
