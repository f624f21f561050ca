/* Runs one kernel of an OpenCL C file on the first device of the installed OpenCL platform, with
   the arguments and the output of nvptx-launch, so that the two can be compared.

     cc -O2 -o opencl-launch launch.c -lOpenCL
     opencl-launch [--grid=X[,Y[,Z]]] [--block=X[,Y[,Z]]] [--options=FLAGS] [--time] FILE KERNEL ARGUMENT...

   It takes numbers, TYPE:NUMBER,..., in:, inout:, out:, scratch: and local:, with the types u8 to
   u64, s8 to s64, f32, f64 and raw. --time prints the kernel's own time, without compiling. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct type {
  const char *name, *in_opencl;
  size_t size;
} types[] = {
  {"u8", "uchar", 1}, {"u16", "ushort", 2}, {"u32", "uint", 4},  {"u64", "ulong", 8},
  {"s8", "char", 1},  {"s16", "short", 2},  {"s32", "int", 4},   {"s64", "long", 8},
  {"f32", "float", 4}, {"f64", "double", 8}, {"raw", "", 1},
};

struct bytes {
  char *start;
  size_t size;
};

struct buffer {
  const struct type *type;
  struct bytes bytes;
  cl_mem memory;
  const char *destination;
};

static _Noreturn void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("opencl-launch: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  exit(1);
}

static void check(cl_int status, const char *what) {
  if (status != CL_SUCCESS) fail("%s failed with OpenCL error %d", what, status);
}
#define CHECK(call) check(call, #call)

/* With a NUL after them. */
static struct bytes zeros(size_t size) {
  struct bytes bytes = {calloc(size + 1, 1), size};
  if (!bytes.start) fail("out of memory");
  return bytes;
}

static struct bytes read_file(const char *path) {
  struct bytes bytes;
  char block[1 << 16];
  FILE *file = strcmp(path, "-") ? fopen(path, "rb") : stdin, *memory = open_memstream(&bytes.start, &bytes.size);
  if (!file) fail("cannot read %s", path);
  for (size_t size; (size = fread(block, 1, sizeof block, file));) fwrite(block, 1, size, memory);
  if (ferror(file) || fclose(memory)) fail("cannot read %s", path);
  return bytes;
}

static const struct type *type_named(const char *name) {
  for (size_t i = 0; name && i < sizeof types / sizeof *types; i++)
    if (!strcmp(name, types[i].name) || !strcmp(name, types[i].in_opencl)) return &types[i];
  fail("unknown type '%s'", name ? name : "");
}

static struct bytes parse(char *text, const struct type *type) {
  struct bytes bytes = zeros((strlen(text) / 2 + 1) * type->size);
  bytes.size = 0;
  for (char *end, *word = strtok(text, ", \t\r\n"); word; word = strtok(NULL, ", \t\r\n")) {
    union { float single; double wide; unsigned long long integer; } value;
    if (type->name[0] != 'f') value.integer = strtoull(word, &end, strchr(word, 'x') ? 16 : 10);
    else if (type->size == 4) value.single = strtof(word, &end);
    else value.wide = strtod(word, &end);
    if (*end) fail("'%s' is not a number of type %s", word, type->name);
    memcpy(bytes.start + bytes.size, &value, type->size);
    bytes.size += type->size;
  }
  return bytes;
}

/* With the fewest digits that read back as the same value, and an exponent only where it is needed. */
static void print_float(FILE *file, double value, int is_single) {
  char text[40];
  int decimals = -1;
  if (!isfinite(value)) {
    fprintf(file, "%s\n", isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
    return;
  }
  do snprintf(text, sizeof text, "%.*e", ++decimals, value);
  while ((is_single ? strtof(text, NULL) : strtod(text, NULL)) != value);
  char *e = strchr(text, 'e');
  int exponent = atoi(e + 1);
  if (value == 0 || (fabs(value) >= 1e-5 && fabs(value) < 1e16))
    fprintf(file, "%.*Lf\n", decimals > exponent ? decimals - exponent : 0, strtold(text, NULL));
  else
    fprintf(file, "%.*se%d\n", (int)(e - text), text, exponent);
}

static void write_buffer(const struct buffer *buffer) {
  FILE *file = strcmp(buffer->destination, "-") ? fopen(buffer->destination, "wb") : stdout;
  if (!file) fail("cannot write %s", buffer->destination);
  size_t size = buffer->type->size, unused = 64 - 8 * size;
  char kind = buffer->type->name[0];
  if (kind == 'r') fwrite(buffer->bytes.start, 1, buffer->bytes.size, file);
  for (size_t at = 0; kind != 'r' && at < buffer->bytes.size; at += size) {
    union { float single; double wide; unsigned long long integer; } value = {.integer = 0};
    memcpy(&value, buffer->bytes.start + at, size);
    if (kind == 'f') print_float(file, size == 4 ? value.single : value.wide, size == 4);
    else if (kind == 'u') fprintf(file, "%llu\n", value.integer);
    else fprintf(file, "%lld\n", (long long)(value.integer << unused) >> unused);
  }
  if (fflush(file)) fail("cannot write %s", buffer->destination);
}

/* Sets one of the kernel's arguments. */
static struct buffer pass(cl_context context, cl_kernel kernel, cl_uint index, char *rest) {
  struct buffer buffer = {0};
  char *kind = strsep(&rest, ":"), declared[64];
  int is_input = !strcmp(kind, "in") || !strcmp(kind, "inout"), is_local = !strcmp(kind, "local");
  if (!is_input && !is_local && strcmp(kind, "out") && strcmp(kind, "scratch")) {
    if (!rest) CHECK(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof declared, declared, NULL));
    struct bytes value = rest ? parse(rest, type_named(kind)) : parse(kind, type_named(declared));
    CHECK(clSetKernelArg(kernel, index, value.size, value.start));
    return buffer;
  }
  buffer.type = type_named(strsep(&rest, ":"));
  if (!rest) fail("expected %s:TYPE:%s", kind, is_input ? "FILE" : "COUNT");
  if (is_input) {
    buffer.bytes = read_file(rest);
    if (strcmp(buffer.type->name, "raw")) buffer.bytes = parse(buffer.bytes.start, buffer.type);
    if (!strcmp(kind, "inout")) buffer.destination = "-";
  } else {
    size_t size = buffer.type->size;
    for (char *shape = strsep(&rest, ":"); shape;) size *= strtoull(strsep(&shape, "x"), NULL, 10);
    buffer.bytes = zeros(size);
    if (!strcmp(kind, "out")) buffer.destination = rest ? rest : "-";
  }
  if (is_local) {
    CHECK(clSetKernelArg(kernel, index, buffer.bytes.size, NULL));
    return buffer;
  }
  cl_int status;
  buffer.memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, buffer.bytes.size, buffer.bytes.start, &status);
  check(status, "clCreateBuffer");
  CHECK(clSetKernelArg(kernel, index, sizeof buffer.memory, &buffer.memory));
  return buffer;
}

static cl_kernel build(cl_context context, cl_device_id device, const char *path, const char *name, const char *options) {
  static char log[1 << 20], flags[4096];
  const char *source = read_file(path).start;
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  check(status, "clCreateProgramWithSource");
  snprintf(flags, sizeof flags, "-cl-kernel-arg-info %s", options);
  if (clBuildProgram(program, 1, &device, flags, NULL, NULL) != CL_SUCCESS) {
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    fail("cannot compile %s:\n%s", path, log);
  }
  cl_kernel kernel = clCreateKernel(program, name, &status);
  check(status, "clCreateKernel");
  return kernel;
}

int main(int argc, char **argv) {
  size_t grid[3] = {1, 1, 1}, block[3] = {1, 1, 1}, items[3];
  int dimensions = 1, timed = 0, operands = 0;
  const char *options = "";
  for (int i = 1, given; i < argc; i++) {
    if ((given = sscanf(argv[i], "--grid=%zu,%zu,%zu", grid, grid + 1, grid + 2)) > 0 ||
        (given = sscanf(argv[i], "--block=%zu,%zu,%zu", block, block + 1, block + 2)) > 0)
      dimensions = given > dimensions ? given : dimensions;
    else if (!strncmp(argv[i], "--options=", 10)) options = argv[i] + 10;
    else if (!strcmp(argv[i], "--time")) timed = 1;
    else if (!strncmp(argv[i], "--", 2)) fail("unknown option %s", argv[i]);
    else argv[operands++] = argv[i];
  }
  if (operands < 2) fail("name a file and one of its kernels");
  for (int axis = 0; axis < 3; axis++) items[axis] = grid[axis] * block[axis];

  cl_platform_id platform;
  cl_device_id device;
  cl_int status;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "clCreateContext");
  cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
  check(status, "clCreateCommandQueue");
  cl_kernel kernel = build(context, device, argv[0], argv[1], options);

  struct buffer buffers[operands];
  for (int i = 2; i < operands; i++) buffers[i] = pass(context, kernel, i - 2, argv[i]);
  cl_event event;
  CHECK(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, items, block, 0, NULL, &event));
  CHECK(clFinish(queue));
  if (timed) {
    cl_ulong start, end;
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    fprintf(stderr, "opencl-launch: the kernel took %.6f seconds\n", (end - start) / 1e9);
  }
  for (struct buffer *buffer = buffers + 2; buffer < buffers + operands; buffer++) {
    if (!buffer->destination) continue;
    CHECK(clEnqueueReadBuffer(queue, buffer->memory, CL_TRUE, 0, buffer->bytes.size, buffer->bytes.start, 0, NULL, NULL));
    write_buffer(buffer);
  }
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return 0;
}
