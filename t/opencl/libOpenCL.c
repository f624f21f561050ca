/* A stand-in for the OpenCL ICD loader. Its "binary" is a PTX module whose comments repeat the
   build options and the source. A source that holds "#error" fails to build.

   STANDIN_PLATFORMS  one letter a platform: N is NVIDIA's, n is NVIDIA's without a GPU, o is another
   STANDIN_FAIL       a function that returns CL_OUT_OF_HOST_MEMORY
   STANDIN_BINARY     the binary, in place of that module

   With -DWITH_CL_H the types, constants and prototypes are Khronos's own, which checks those below. */

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_CL_H
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#else
typedef void *cl_platform_id, *cl_device_id, *cl_context, *cl_program;
enum { CL_DEVICE_NOT_FOUND = -1, CL_OUT_OF_HOST_MEMORY = -6, CL_BUILD_PROGRAM_FAILURE = -11,
       CL_INVALID_BUILD_OPTIONS = -43, CL_PLATFORM_NOT_FOUND_KHR = -1001, CL_DEVICE_TYPE_GPU = 4,
       CL_PLATFORM_NAME = 0x902, CL_PLATFORM_VENDOR = 0x903, CL_PROGRAM_BINARY_SIZES = 0x1165,
       CL_PROGRAM_BINARIES = 0x1166, CL_PROGRAM_BUILD_LOG = 0x1183 };
#endif

static char device, context, source[4096], binary[8192];
static const char *build_log = "";

static int failing(const char *function) {
  return getenv("STANDIN_FAIL") && !strcmp(getenv("STANDIN_FAIL"), function) ? CL_OUT_OF_HOST_MEMORY : 0;
}

static int answer(const void *value, size_t size, size_t room, void *buffer, size_t *needed) {
  assert(!buffer || room >= size);
  if (buffer) memcpy(buffer, value, size);
  if (needed) *needed = size;
  return 0;
}

int32_t clGetPlatformIDs(uint32_t room, cl_platform_id *platforms, uint32_t *count) {
  char *letters = getenv("STANDIN_PLATFORMS");
  if (!letters || !*letters) return CL_PLATFORM_NOT_FOUND_KHR;
  for (uint32_t i = 0; i < room && letters[i]; i++) platforms[i] = (cl_platform_id)&letters[i];
  if (count) *count = strlen(letters);
  return failing(__func__);
}

int32_t clGetPlatformInfo(cl_platform_id platform, uint32_t what, size_t room, void *buffer, size_t *needed) {
  assert(what == CL_PLATFORM_NAME || what == CL_PLATFORM_VENDOR);
  const char *text = *(char *)platform == 'o' ? (what == CL_PLATFORM_NAME ? "Other OpenCL" : "Others")
                                              : (what == CL_PLATFORM_NAME ? "CUDA" : "NVIDIA Corporation");
  return answer(text, strlen(text) + 1, room, buffer, needed);
}

int32_t clGetDeviceIDs(cl_platform_id platform, uint64_t type, uint32_t room, cl_device_id *devices,
                       uint32_t *count) {
  assert(*(char *)platform != 'o' && type == CL_DEVICE_TYPE_GPU && room == 1 && !count);
  if (*(char *)platform == 'n') return CL_DEVICE_NOT_FOUND;
  *devices = (cl_device_id)&device;
  return failing(__func__);
}

cl_context clCreateContext(const intptr_t *properties, uint32_t count, const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data, int32_t *code) {
  assert(!properties && count == 1 && *devices == (cl_device_id)&device && !notify && !data);
  return (*code = failing(__func__)) ? NULL : (cl_context)&context;
}

cl_program clCreateProgramWithSource(cl_context owner, uint32_t count, const char **texts, const size_t *lengths,
                                     int32_t *code) {
  assert(owner == (cl_context)&context && count == 1 && *lengths < sizeof source);
  memcpy(source, *texts, *lengths);
  return (*code = failing(__func__)) ? NULL : (cl_program)source;
}

int32_t clBuildProgram(cl_program program, uint32_t count, const cl_device_id *devices, const char *options,
                       void (*notify)(cl_program, void *), void *data) {
  assert(program == (cl_program)source && count == 1 && *devices == (cl_device_id)&device && !notify && !data);
  assert(getenv("CUDA_CACHE_DISABLE"));
  if (strstr(options, "-cl-bad")) return CL_INVALID_BUILD_OPTIONS;
  if (strstr(source, "#error")) {
    build_log = "<kernel>:2:1: error: as ordered\n";
    return CL_BUILD_PROGRAM_FAILURE;
  }
  snprintf(binary, sizeof binary, ".version 7.4\n.target sm_86\n// options: %s\n/* %s */\n", options, source);
  if (getenv("STANDIN_BINARY")) snprintf(binary, sizeof binary, "%s", getenv("STANDIN_BINARY"));
  return failing(__func__);
}

int32_t clGetProgramBuildInfo(cl_program program, cl_device_id owner, uint32_t what, size_t room, void *buffer,
                              size_t *needed) {
  assert(program == (cl_program)source && owner == (cl_device_id)&device && what == CL_PROGRAM_BUILD_LOG);
  return answer(build_log, strlen(build_log) + 1, room, buffer, needed);
}

int32_t clGetProgramInfo(cl_program program, uint32_t what, size_t room, void *buffer, size_t *needed) {
  size_t size = strlen(binary) + 1;
  assert(program == (cl_program)source);
  if (failing(__func__)) return failing(__func__);
  if (what == CL_PROGRAM_BINARY_SIZES) return answer(&size, sizeof size, room, buffer, needed);
  assert(what == CL_PROGRAM_BINARIES && room == sizeof(char *));
  memcpy(*(char **)buffer, binary, size);
  return 0;
}
