/* A client whose output t/emulate/emulate.t looks at. */
#include <malloc.h>
#include "client.h"

static int attribute(int which) {
  int value;
  OK(cuDeviceGetAttribute(&value, which, 0));
  return value;
}

static void device(void) {
  int count;
  size_t memory;
  OK(cuInit(0) | cuDeviceGetCount(&count) | cuDeviceTotalMem(&memory, 0));
  printf("%d of sm_%d%d with %zu MiB and %d\n", count, attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR), memory >> 20,
         attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
}

static void print_status(CUresult status) {
  const char *name;
  OK(cuGetErrorName(status, &name));
  puts(name);
}

/* Loads the file `image` from memory, and prints its variable `built_for`. */
static void load(void) {
  static char image[1 << 16];
  CUdeviceptr variable;
  OK(cuInit(0) | create_context(&context, 0));
  IS(fread(image, 1, sizeof image - 1, fopen("image", "rb")) > 0, 1);
  CUresult status = cuModuleLoadData(&module, image);
  if (status) return print_status(status);
  OK(cuModuleGetGlobal(&variable, NULL, module, "built_for"));
  printf("%u\n", word_at(variable));
}

static void add(void) {
  start(0);
  CUdeviceptr word = new_word(1);
  OK(launch("add", NULL, 2, word));
  printf("%u\n", word_at(word));
  OK(cuMemsetD8(word, 0, 4));
}

/* A kernel adds to words on the host's stack and heap, and the host reads device memory itself. */
static void unified(void) {
  unsigned on_stack = 1, *on_heap = calloc(1, sizeof *on_heap);
  start(0);
  CUdeviceptr word = new_word(5);
  OK(launch("add", NULL, 2, (CUdeviceptr)&on_stack) | launch("add", NULL, 4, (CUdeviceptr)on_heap));
  OK(launch("add", NULL, 1, word));
  OK(cuCtxSynchronize());
  printf("%d: %u %u %u ", attribute(88), on_stack, *on_heap, *(unsigned *)word);
  OK(launch("add", NULL, 1, getenv("MISALIGNED") ? (CUdeviceptr)on_heap + 1 : 1ull << 60));
  print_status(cuCtxSynchronize());
}

static void hang(void) {
  start(0);
  OK(launch("wait", NULL, 0, new_word(0)));
  print_status(cuCtxSynchronize());
}

/* Runs the kernel k of the file `image`, with the stack limit that $STACK gives, if any. */
static void stack(void) {
  OK(cuInit(0) | create_context(&context, 0) | cuModuleLoad(&module, "image"));
  if (getenv("STACK")) OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, atoi(getenv("STACK"))));
  OK(launch("k", NULL, 0, 0));
  print_status(cuCtxSynchronize());
}

/* Links the file `image`, with at most $MOST registers if that is set, and launches k with $THREADS threads. */
static void resources(void) {
  CUjit_option option = CU_JIT_MAX_REGISTERS;
  void *most = (void *)(size_t)atoi(getenv("MOST") ? getenv("MOST") : "0"), *image;
  static char text[1 << 16];
  CUlinkState link;
  int registers, threads;
  size_t size = fread(text, 1, sizeof text, fopen("image", "rb"));
  OK(cuInit(0) | create_context(&context, 0));
  OK(cuLinkCreate(1, &option, &most, &link));
  OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, text, size, NULL, 0, NULL, NULL));
  OK(cuLinkComplete(link, &image, &size));
  OK(cuModuleLoadData(&module, memcpy(malloc(size), image, size)));
  OK(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel("k")));
  OK(cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel("k")));
  printf("%d registers, at most %d ", registers, threads);
  size = 0;
  print_status(cuLaunchKernel(kernel("k"), 1, 1, 1, atoi(getenv("THREADS")), 1, 1, 0, NULL, (void *[]){&size, &size}, NULL));
  OK(cuCtxSynchronize());
}

static void print(void) {
  start(0);
  printf("before ");
  OK(launch("greet", NULL, 0, 0));
  usleep(20000);
  printf("meanwhile ");
  OK(cuCtxSynchronize());
  puts("after");
}

static long resident_kilobytes(void) {
  long size, resident;
  FILE *file = fopen("/proc/self/statm", "r");
  IS(fscanf(file, "%ld %ld", &size, &resident), 2);
  fclose(file);
  return resident * (sysconf(_SC_PAGESIZE) / 1024);
}

/* Prints by how many kilobytes the heap and the whole process grow in 10,000 launches, each with its
   own objects. */
static void grow(void) {
  long heap = 0, resident = 0;
  start(0);
  for (int round = -1000; round < 10000; round++) {
    CUstream stream;
    CUevent event;
    if (round == 0) heap = mallinfo2().uordblks, resident = resident_kilobytes();
    CUdeviceptr word = new_word(0);
    OK(cuStreamCreate(&stream, 0) | cuEventCreate(&event, 0));
    OK(launch("add", round % 16 ? NULL : stream, 1, word) | cuEventRecord(event, NULL));
    IS(word_at(word), 1);
    OK(cuStreamDestroy(stream) | cuEventDestroy(event) | cuMemFree(word));
  }
  printf("%ld %ld\n", ((long)mallinfo2().uordblks - heap) / 1024, resident_kilobytes() - resident);
}

MAIN(CASE(device), CASE(load), CASE(add), CASE(unified), CASE(hang), CASE(stack), CASE(resources), CASE(print), CASE(grow))
