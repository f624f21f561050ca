// The runtime's rules, as a program that is compiled by nvcc or Clang sees them.
#include <pthread.h>

#include <initializer_list>

#include "check.h"

__device__ int counter = 5;
__constant__ int table[4];
#ifdef MANAGED
__managed__ int shared_word = 7;
__global__ void double_shared_word() { shared_word *= 2; }
#endif

template <typename T> __global__ void add(T *values, T amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void sum_table() { counter += table[0] + table[1] + table[2] + table[3]; }
__global__ void reverse(int *values) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

static int *new_word(int value) {
  int *word;
  OK(cudaMalloc(&word, sizeof value));
  OK(cudaMemcpy(word, &value, sizeof value, cudaMemcpyHostToDevice));
  return word;
}

static int word_at(int *word) {
  int value;
  OK(cudaMemcpy(&value, word, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

static int launch_and_give(int *word, int result) {
  add<<<1, 1>>>(word, 100);
  return result;
}

static void launches() {
  int *values, *word = new_word(0);
  OK(cudaMallocManaged(&values, 8 * sizeof(int)));
  for (int i = 0; i < 8; i++) values[i] = i;
  // The inner launch is configured after the outer one, and made before it.
  add<<<2, 4>>>(values, launch_and_give(word, 10));
  reverse<<<1, 8, 8 * sizeof(int)>>>(values);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 8; i++) IS(values[i], 17 - i);

  int amount = 1;
  void *arguments[] = {&word, &amount};
  OK(cudaLaunchKernel((void *)add<int>, 1, 1, arguments, 0, 0));
  cudaKernel_t kernel;
  OK(cudaGetKernel(&kernel, (void *)add<int>));
  OK(cudaLaunchKernel((void *)kernel, 1, 1, arguments, 0, 0));
  cudaLaunchConfig_t configuration = {1, 1};
  OK(cudaLaunchKernelExC(&configuration, (void *)add<int>, arguments));
  IS(word_at(word), 103);
  FAILS(cudaLaunchKernel((void *)word_at, 1, 1, arguments, 0, 0), InvalidDeviceFunction);
}

static void symbols() {
  int values[] = {1, 2, 3, 4}, got, *address;
  size_t size;
  OK(cudaMemcpyToSymbol(table, values, sizeof values));
  OK(cudaMemcpyToSymbol(table, values, sizeof(int), 3 * sizeof(int)));
  sum_table<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&got, counter, sizeof got));
  IS(got, 12);
  OK(cudaGetSymbolAddress((void **)&address, counter));
  IS(word_at(address), 12);
  OK(cudaGetSymbolSize(&size, table));
  IS(size, sizeof values);
  FAILS(cudaMemcpyToSymbol(table, values, sizeof values, 4), InvalidValue);
  FAILS(cudaMemcpyToSymbol(got, values, 4), InvalidSymbol);
  FAILS(cudaMemcpyToSymbol(table, values, 4, 0, cudaMemcpyDeviceToHost), InvalidMemcpyDirection);
#ifdef MANAGED
  shared_word += 1;
  double_shared_word<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&got, shared_word, sizeof got));
  IS(got + shared_word, 32);
#endif
}

static void last_error() {
  int *word = new_word(0);
  add<<<1, 1025>>>(word, 1);
  OK(cudaDeviceSynchronize());
  FAILS(cudaPeekAtLastError(), InvalidConfiguration);
  pthread_t thread;
  void *others;
  pthread_create(&thread, NULL, [](void *) { return (void *)(size_t)cudaGetLastError(); }, NULL);
  pthread_join(thread, &others);
  OK(others);
  FAILS(cudaGetLastError(), InvalidConfiguration);
  OK(cudaGetLastError());
  add<<<0, 1>>>(word, 1);
  FAILS(cudaGetLastError(), InvalidConfiguration);
  reverse<<<1, 1, 1 << 20>>>(word);
  FAILS(cudaGetLastError(), InvalidValue);
  FAILS(cudaMalloc(&word, 1ull << 50), MemoryAllocation);
  IS(strcmp(cudaGetErrorString(cudaGetLastError()), "out of memory"), 0);
  IS(strcmp(cudaGetErrorName(cudaErrorInvalidSymbol), "cudaErrorInvalidSymbol"), 0);
}

// A kernel's fault stays until the device is reset.
static void sticky_error() {
  int *word, got;
  sum_table<<<1, 1>>>();
  add<<<1, 1>>>((int *)NULL, 1);
  FAILS(cudaDeviceSynchronize(), IllegalAddress);
  FAILS(cudaGetLastError(), IllegalAddress);
  FAILS(cudaMalloc(&word, 4), IllegalAddress);
  FAILS(cudaGetLastError(), IllegalAddress);
  OK(cudaDeviceReset());
  word = new_word(1);
  add<<<1, 1>>>(word, 1);
  IS(word_at(word), 2);
  OK(cudaMemcpyFromSymbol(&got, counter, sizeof got));
  IS(got, 5);
}

static void allocations() {
  int local, *none = &local, *pinned, *managed;
  OK(cudaMalloc(&none, 0));
  IS(none, 0);
  OK(cudaFree(NULL));
  OK(cudaMemcpy(NULL, NULL, 0, cudaMemcpyHostToDevice));
  OK(cudaMallocHost(&pinned, 4));
  OK(cudaMallocManaged(&managed, 4));
  int *pointers[] = {&local, pinned, new_word(0), managed};
  for (int type = cudaMemoryTypeUnregistered; type <= cudaMemoryTypeManaged; type++) {
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointers[type]));
    IS(attributes.type, type);
    IS(attributes.devicePointer, type == cudaMemoryTypeUnregistered ? NULL : pointers[type]);
  }
  FAILS(cudaFree(&local), InvalidValue);
  FAILS(cudaMemcpy(pinned, pinned, 4, (cudaMemcpyKind)7), InvalidMemcpyDirection);
  OK(cudaFreeHost(pinned));
}

static void rows_and_layers() {
  char in[2][3][4], out[2][3][4];
  for (int i = 0; i < 24; i++) ((char *)in)[i] = i;
  cudaPitchedPtr device;
  OK(cudaMalloc3D(&device, make_cudaExtent(6, 4, 3)));
  OK(cudaMemset3D(device, 99, make_cudaExtent(6, 4, 3)));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(in, 4, 4, 3);
  copy.dstPtr = device;
  copy.dstPos = make_cudaPos(2, 1, 1);
  copy.extent = make_cudaExtent(4, 3, 2);
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
  char *last_layer = (char *)device.ptr + 2 * 4 * device.pitch;
  OK(cudaMemcpy2D(out, 4, last_layer + 1, device.pitch, 4, 4, cudaMemcpyDefault));
  IS(memcmp(out, "cccc" "c\14\15\16" "c\20\21\22" "c\24\25\26", 16), 0);
  FAILS(cudaMemcpy2D(out, 3, last_layer, device.pitch, 4, 2, cudaMemcpyDeviceToHost), InvalidPitchValue);
}

static void streams_and_events() {
  cudaStream_t first, second;
  cudaEvent_t done;
  int *word = new_word(0), *result;
  volatile int go = 0;
  OK(cudaMallocHost(&result, 4));
  OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  OK(cudaStreamCreate(&second));
  OK(cudaEventCreate(&done));
  OK(cudaDeviceSynchronize());
  OK(cudaLaunchHostFunc(first, [](void *go) { while (!*(volatile int *)go) usleep(100); }, (void *)&go));
  add<<<1, 1, 0, first>>>(word, 3);
  OK(cudaEventRecord(done, first));
  OK(cudaStreamWaitEvent(second, done));
  OK(cudaMemcpyAsync(result, word, 4, cudaMemcpyDeviceToHost, second));
  FAILS(cudaEventQuery(done), NotReady);
  OK(cudaGetLastError());
  go = 1;
  OK(cudaStreamSynchronize(second));
  IS(*result, 3);
}

static void default_stream() {
  unsigned long long zero, own, legacy;
  OK(cudaStreamGetId(0, &zero));
  OK(cudaStreamGetId(cudaStreamPerThread, &own));
  OK(cudaStreamGetId(cudaStreamLegacy, &legacy));
  IS(own == legacy, false);
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  IS(zero, own);
#else
  IS(zero, legacy);
#endif
}

#ifdef MANAGED
static void managed_variables_on_two_devices() {
  shared_word += 1;
  for (int device : {0, 1, 0}) {
    OK(cudaSetDevice(device));
    double_shared_word<<<1, 1>>>();
    OK(cudaDeviceSynchronize());
  }
  IS(shared_word, 64);
  // They last while any device has them.
  OK(cudaDeviceReset());
  for (int device : {1, 0}) {
    OK(cudaSetDevice(device));
    double_shared_word<<<1, 1>>>();
    IS(word_at(&shared_word), device == 1 ? 128 : 256);
  }
  for (int device : {0, 1}) OK(cudaSetDevice(device) | cudaDeviceReset());
  double_shared_word<<<1, 1>>>();
  OK(cudaDeviceSynchronize());
  IS(shared_word, 14);
}
#define MANAGED_CASES CASE(managed_variables_on_two_devices),
#else
#define MANAGED_CASES
#endif

static void several_devices() {
  int count, device, got, *words[2];
  OK(cudaGetDeviceCount(&count));
  IS(count, 2);
  for (device = 0; device < 2; device++) {
    OK(cudaSetDevice(device));
    words[device] = new_word(device);
    add<<<1, 1>>>(words[device], 10);
    OK(cudaMemcpyFromSymbol(&got, counter, sizeof got));
    IS(got, 5);
    OK(cudaMemcpyToSymbol(counter, &device, sizeof device));
  }
  FAILS(cudaSetDevice(2), InvalidDevice);
  OK(cudaGetDevice(&device));
  IS(device, 1);
  IS(word_at(words[1]), 11);
  OK(cudaMemcpyPeer(words[1], 1, words[0], 0, 4));
  IS(word_at(words[1]), 10);
}

static void attributes_and_limits() {
  cudaFuncAttributes attributes;
  int blocks;
  size_t limit;
  OK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
  OK(cudaFuncGetAttributes(&attributes, reverse));
  IS(attributes.maxDynamicSharedSizeBytes, 60000);
  IS(attributes.maxThreadsPerBlock, 1024);
  IS(attributes.ptxVersion, 75);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 128, 0));
  IS(blocks > 0, true);
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  OK(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
  IS(limit, 16 << 20);
}

static void graphs() {
  int *word = new_word(0), amount = 1, first = 100, got = 0;
  void *arguments[] = {&word, &amount};
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaGraphNode_t fill, launch, store, load;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddMemcpyNode1D(&fill, graph, NULL, 0, word, &first, 4, cudaMemcpyHostToDevice));
  cudaKernelNodeParams kernel = {(void *)add<int>, 1, 1, 0, arguments}, kernel_again;
  OK(cudaGraphAddKernelNode(&launch, graph, &fill, 1, &kernel));
  OK(cudaGraphKernelNodeGetParams(launch, &kernel_again));
  IS(kernel_again.func, kernel.func);
  cudaMemcpy3DParms copy;
  OK(cudaGraphMemcpyNodeGetParams(fill, &copy));
  IS(copy.kind, cudaMemcpyHostToDevice);
  IS(copy.srcPtr.ptr, &first);
  cudaGraphNodeParams any = {cudaGraphNodeTypeMemcpy};
  any.memcpy.copyParams = copy;
  any.memcpy.copyParams.srcPtr.ptr = word;
  any.memcpy.copyParams.kind = cudaMemcpyDefault;
  OK(cudaGetSymbolAddress(&any.memcpy.copyParams.dstPtr.ptr, counter));
  OK(cudaGraphAddNode(&store, graph, &launch, NULL, 1, &any));
  OK(cudaGraphAddMemcpyNodeFromSymbol(&load, graph, &store, 1, &got, counter, 4, 0, cudaMemcpyDeviceToHost));
  OK(cudaGraphInstantiate(&executable, graph));
  for (; amount <= 2; amount++) {
    OK(cudaGraphExecKernelNodeSetParams(executable, launch, &kernel));
    OK(cudaGraphLaunch(executable, 0));
    OK(cudaDeviceSynchronize());
    IS(got, 100 + amount);
  }
}

static void capture_and_pools() {
  int *word = new_word(0), *spare;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&spare, 4, stream));
  OK(cudaMemsetAsync(spare, 1, 4, stream));
  add<<<1, 1, 0, stream>>>(spare, 1);
  OK(cudaMemcpyAsync(word, spare, 4, cudaMemcpyDeviceToDevice, stream));
  OK(cudaFreeAsync(spare, stream));
  OK(cudaStreamEndCapture(stream, &graph));
  IS(word_at(word), 0);
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
  IS(word_at(word), 0x01010102);
}

__global__ void spin(volatile int *go) { while (!*go) {} }

static void exit_while_a_kernel_runs() { spin<<<1, 1>>>(new_word(0)); }

__global__ void sum_through(int *sums, const int *values) { sums[threadIdx.x] = values[threadIdx.x] + values[3]; }

static void constants_through_a_pointer() {
  const int values[] = {1, 2, 3, 40};
  int *address, *sums;
  OK(cudaMemcpyToSymbol(table, values, sizeof values));
  OK(cudaGetSymbolAddress((void **)&address, table));
  OK(cudaMalloc(&sums, sizeof values));
  sum_through<<<1, 4>>>(sums, address);
  IS(word_at(sums + 1), 42);
}

static void what_is_lacking() {
  static char page[4096];
  FAILS(cudaHostRegister(page, sizeof page, cudaHostRegisterReadOnly), NotSupported);
  FAILS(cudaImportExternalMemory(NULL, NULL), NotSupported);
  FAILS(cudaGraphicsMapResources(0, NULL), NotSupported);
}

MAIN(CASE(launches), CASE(symbols), CASE(last_error), CASE(sticky_error), CASE(allocations), CASE(rows_and_layers),
     CASE(streams_and_events), CASE(default_stream), CASE(several_devices), CASE(attributes_and_limits),
     CASE(graphs), CASE(capture_and_pools), CASE(what_is_lacking),
     CASE(constants_through_a_pointer), MANAGED_CASES CASE(exit_while_a_kernel_runs))
