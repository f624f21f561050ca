// Memory, events and pools that two processes share. The child of the fork opens what the parent exports.
#include <fcntl.h>
#include <sys/wait.h>

#include "check.h"

static int down[2], up[2];

template <typename T> static void tell(int *pipe, T value) { IS(write(pipe[1], &value, sizeof value), sizeof value); }

template <typename T> static T hear(int *pipe) {
  T value;
  IS(read(pipe[0], &value, sizeof value), sizeof value);
  return value;
}

static void together(void (*parent)(), void (*child)()) {
  IS(pipe(down) | pipe(up), 0);
  bool is_child = fork() == 0;
  close(is_child ? down[1] : up[1]);
  if (is_child) child(), _exit(0);
  parent();
  int status;
  IS(wait(&status) > 0 && status == 0, true);
}

__global__ void increment(char *byte) { ++*byte; }

static int byte_at(char *address) {
  char byte;
  OK(cudaMemcpy(&byte, address, 1, cudaMemcpyDeviceToHost));
  return byte;
}

template <size_t SIZE> static void memory() {
  together([] {
    char *own, *again;
    cudaIpcMemHandle_t handle;
    OK(cudaMalloc(&own, SIZE));
    OK(cudaMemset(own, 1, SIZE));
    OK(cudaIpcGetMemHandle(&handle, own));
    IS(cudaIpcOpenMemHandle((void **)&again, handle, cudaIpcMemLazyEnablePeerAccess) != cudaSuccess, true);
    tell(down, handle);
    hear<char>(up);
    increment<<<1, 1>>>(own + SIZE - 1);
    IS(10 * byte_at(own) + byte_at(own + SIZE - 1), 13);
    OK(cudaFree(own));
    tell(down, 'x');
    hear<char>(up);
  }, [] {
    char *theirs, *again;
    auto handle = hear<cudaIpcMemHandle_t>(down);
    OK(cudaIpcOpenMemHandle((void **)&theirs, handle, cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcOpenMemHandle((void **)&again, handle, cudaIpcMemLazyEnablePeerAccess));
    IS(again, theirs);
    OK(cudaIpcCloseMemHandle(again));
    IS(byte_at(theirs + SIZE - 1), 1);
    OK(cudaMemset(theirs + 1, 2, SIZE - 1));
    FAILS(cudaFree(theirs), InvalidValue);
    OK(cudaIpcCloseMemHandle(theirs));
    FAILS(cudaIpcCloseMemHandle(theirs), InvalidValue);
    tell(up, 'x');
    hear<char>(down);
    FAILS(cudaIpcOpenMemHandle((void **)&theirs, handle, cudaIpcMemLazyEnablePeerAccess), InvalidResourceHandle);
    tell(up, 'x');
  });
}

static void small_memory() { memory<100>(); }
static void large_memory() { memory<(5 << 20) + 7>(); }

static void an_event_orders_both() {
  together([] {
    char *own;
    cudaEvent_t event, plain;
    cudaIpcMemHandle_t memory;
    cudaIpcEventHandle_t handle;
    OK(cudaMalloc(&own, 1));
    OK(cudaMemset(own, 1, 1));
    OK(cudaIpcGetMemHandle(&memory, own));
    OK(cudaEventCreate(&plain));
    IS(cudaIpcGetEventHandle(&handle, plain) != cudaSuccess, true);
    OK(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
    OK(cudaIpcGetEventHandle(&handle, event));
    // The stream is held up until the child has seen that the event has not happened.
    OK(cudaLaunchHostFunc(0, [](void *) { hear<char>(up); }, NULL));
    OK(cudaMemsetAsync(own, 2, 1));
    OK(cudaEventRecord(event));
    tell(down, memory), tell(down, handle);
    OK(cudaDeviceSynchronize());
    hear<char>(up);
    OK(cudaEventSynchronize(event));
    IS(byte_at(own), 3);
    tell(down, 'x');
  }, [] {
    char *theirs;
    cudaEvent_t event;
    OK(cudaIpcOpenMemHandle((void **)&theirs, hear<cudaIpcMemHandle_t>(down), cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcOpenEventHandle(&event, hear<cudaIpcEventHandle_t>(down)));
    FAILS(cudaEventQuery(event), NotReady);
    OK(cudaStreamWaitEvent(0, event, 0));
    tell(up, 'x');
    IS(byte_at(theirs), 2);
    increment<<<1, 1>>>(theirs);
    OK(cudaEventRecord(event));
    tell(up, 'x');
    hear<char>(down);
  });
}

static void a_pool() {
  together([] {
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned, cudaMemHandleTypePosixFileDescriptor, {cudaMemLocationTypeDevice}};
    cudaMemPool_t pool;
    cudaMemPoolPtrExportData data;
    char *own;
    int descriptor;
    OK(cudaMemPoolCreate(&pool, &properties));
    OK(cudaMallocFromPoolAsync((void **)&own, 10, pool, 0));
    OK(cudaMemsetAsync(own, 4, 10));
    OK(cudaMemPoolExportToShareableHandle(&descriptor, pool, cudaMemHandleTypePosixFileDescriptor, 0));
    OK(cudaMemPoolExportPointer(&data, own));
    OK(cudaDeviceSynchronize());
    tell(down, descriptor), tell(down, data);
    hear<char>(up);
    IS(byte_at(own), 5);
  }, [] {
    char path[64], *theirs;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getppid(), hear<int>(down));
    auto data = hear<cudaMemPoolPtrExportData>(down);
    cudaMemPool_t pool;
    OK(cudaMemPoolImportFromShareableHandle(&pool, (void *)(size_t)open(path, O_RDWR), cudaMemHandleTypePosixFileDescriptor, 0));
    FAILS(cudaMallocFromPoolAsync((void **)&theirs, 10, pool, 0), InvalidValue);
    OK(cudaMemPoolImportPointer((void **)&theirs, pool, &data));
    IS(byte_at(theirs + 9), 4);
    OK(cudaMemsetAsync(theirs, 5, 1));
    OK(cudaFreeAsync(theirs, 0));
    OK(cudaDeviceSynchronize());
    tell(up, 'x');
  });
}

MAIN(CASE(small_memory), CASE(large_memory), CASE(an_event_orders_both), CASE(a_pool))
