/* Pools, virtual memory, advice and batches. It expects two devices of 64 MiB. */
#include "client.h"

#define DEVICE(ordinal) {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = ordinal}
#define ACCESS(ordinal) &(CUmemAccessDesc){DEVICE(ordinal), CU_MEM_ACCESS_FLAGS_PROT_READWRITE}

static cuuint64_t figure(CUmemoryPool pool, int attribute) {
  cuuint64_t value;
  OK(cuMemPoolGetAttribute(pool, attribute, &value));
  return value;
}

static void a_queued_free_makes_room_at_once(void) {
  CUdeviceptr large;
  start(0);
  CUdeviceptr sum = new_word(0);
  CUfunction move = work("move");
  volatile unsigned *gate = hold_up(NULL);
  for (int round = 1; round <= 5; round++) {
    OK(cuMemAllocAsync(&large, 48 << 20, NULL));
    OK(cuMemsetD32Async(large, round, 1, NULL));
    OK(RUN(move, NULL, &sum, &large));
    OK(cuMemFreeAsync(large, NULL));
  }
  FAILS(cuMemFreeAsync(large, NULL), INVALID_VALUE);
  *gate = 1;
  IS(word_at(sum), 5);
  OK(launch("add", NULL, 1, large));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void another_stream_must_wait_for_an_allocation(void) {
  CUdeviceptr early;
  start(0);
  CUstream first = new_stream(0), second = new_stream(0);
  hold_up(first);
  OK(cuMemAllocAsync(&early, 4, first));
  OK(launch("add", second, 1, early));
  FAILS(cuStreamSynchronize(second), ILLEGAL_ADDRESS);
}

static void a_plain_free_of_pooled_memory_does_not_wait(void) {
  CUdeviceptr word;
  start(0);
  OK(cuMemAllocAsync(&word, 4, NULL));
  volatile unsigned *gate = hold_up(NULL);
  OK(launch("add", NULL, 1, word));
  OK(cuMemFree(word));
  *gate = 1;
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void a_pool_keeps_figures_and_a_limit(void) {
  CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = DEVICE(0), .maxSize = 4 << 20};
  CUmemoryPool pool, usual, found;
  CUdeviceptr first, second;
  cuuint64_t threshold = 2 << 20;
  start(0);
  OK(cuMemPoolCreate(&pool, &properties) | cuDeviceGetDefaultMemPool(&usual, 0));
  FAILS(cuDeviceSetMemPool(1, pool), INVALID_VALUE);
  OK(cuDeviceSetMemPool(0, pool) | cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
  OK(cuMemAllocAsync(&first, 3 << 20, NULL));
  FAILS(cuMemAllocAsync(&second, 2 << 20, NULL), OUT_OF_MEMORY);
  OK(cuPointerGetAttribute(&found, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, first));
  IS(found, pool);
  IS(figure(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 3 << 20);
  OK(cuMemFreeAsync(first, NULL));
  OK(cuStreamSynchronize(NULL));
  IS(figure(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH), 3 << 20);
  IS(figure(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 2 << 20);
  OK(cuMemPoolTrimTo(pool, 0));
  IS(figure(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
  FAILS(cuMemPoolDestroy(usual), INVALID_VALUE);
  OK(cuMemPoolDestroy(pool));
  OK(cuDeviceGetMemPool(&found, 0));
  IS(found, usual);
}

static void a_pool_lets_in_the_devices_that_it_is_told(void) {
  CUmemoryPool pool;
  CUdeviceptr far;
  start(0);
  OK(cuDeviceGetDefaultMemPool(&pool, 1));
  OK(cuMemAllocFromPoolAsync(&far, 4, pool, NULL));
  OK(cuMemsetD32(far, 1, 1));
  OK(launch("add", NULL, 1, far));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
  OK(cuCtxDestroy(context));
  start(0);
  OK(cuMemPoolSetAccess(pool, ACCESS(0), 1));
  OK(launch("add", NULL, 2, far));
  IS(word_at(far), 3);
}

static void a_pool_needs_no_context_on_its_device(void) {
  CUmemoryPool pool;
  CUdeviceptr far;
  start(0);
  OK(cuDeviceGetDefaultMemPool(&pool, 1));
  OK(cuMemAllocFromPoolAsync(&far, 4, pool, NULL));
  OK(cuMemsetD32(far, 1, 1));
  OK(cuCtxSynchronize());
  OK(cuMemPoolSetAccess(pool, ACCESS(0), 1));
  OK(launch("add", NULL, 2, far));
  IS(word_at(far), 3);
}

static CUmemAllocationProp shareable = {
    .type = CU_MEM_ALLOCATION_TYPE_PINNED, .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
    .location = DEVICE(0)};

static void a_reservation_grows_and_shrinks(void) {
  CUmemGenericAllocationHandle first, second;
  CUdeviceptr range;
  size_t page, left;
  start(0);
  OK(cuMemGetAllocationGranularity(&page, &shareable, 0));
  OK(cuMemAddressReserve(&range, 1ul << 32, 1 << 28, 0, 0));
  IS(range % (1 << 28), 0);
  FAILS(cuMemCreate(&first, page + 1, &shareable, 0), INVALID_VALUE);
  OK(cuMemCreate(&first, page, &shareable, 0) | cuMemCreate(&second, page, &shareable, 0));
  OK(cuMemMap(range, page, 0, first, 0) | cuMemMap(range + page, page, 0, second, 0));
  FAILS(cuMemMap(range, page, 0, second, 0), INVALID_VALUE);
  OK(cuMemRelease(first) | cuMemRelease(second));
  FAILS(cuMemsetD32(range, 1, 1), INVALID_VALUE);
  FAILS(cuMemSetAccess(range, 3 * page, ACCESS(0), 1), INVALID_VALUE);
  OK(cuMemSetAccess(range, 2 * page, ACCESS(0), 1));
  OK(cuMemsetD32(range + page - 4, 5, 2));
  OK(launch("add", NULL, 1, range + page));
  IS(word_at(range + page - 4) + word_at(range + page), 11);
  FAILS(cuMemAddressFree(range, 1ul << 32), INVALID_VALUE);
  OK(cuMemUnmap(range + page, page));
  OK(cuMemGetInfo(&left, NULL));
  IS(left, (64 << 20) - page);
  OK(launch("add", NULL, 1, range + page));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
  OK(cuMemUnmap(range, page));
  OK(cuMemAddressFree(range, 1ul << 32));
}

// Pages 1, 3 and 20 are mapped, and the second of them is read-only. Page 40 has been unmapped again.
static void a_kernel_reaches_only_what_is_mapped_for_it(void) {
  size_t page = 2 << 20;
  const int pages[] = {1, 3, 20, 40}, refused[] = {0, 2, 3, 4, 19, 21, 40};
  CUmemAccessDesc read_only = {DEVICE(0), 1};
  CUmemGenericAllocationHandle memory;
  CUdeviceptr range;
  start(0);
  OK(cuMemAddressReserve(&range, 64 * page, 0, 0, 0) | cuMemCreate(&memory, page, &shareable, 0));
  for (int i = 0; i < 4; i++) {
    OK(cuMemMap(range + pages[i] * page, page, 0, memory, 0));
    OK(cuMemSetAccess(range + pages[i] * page, page, pages[i] == 3 ? &read_only : ACCESS(0), 1));
  }
  OK(cuMemUnmap(range + 40 * page, page));
  OK(cuMemsetD32(range + page, 0, 1));
  FAILS(cuMemsetD32(range + 3 * page, 1, 1), INVALID_VALUE);
  FAILS(cuMemcpyDtoD(range + 3 * page, range + page, 4), INVALID_VALUE);
  for (int i = 0; i < 7; i++) {
    OK(launch("add", NULL, 1, range + page) | launch("add", NULL, 10, range + 20 * page));
    IS(word_at(range + 3 * page), 11 * (i + 1));
    OK(launch("add", NULL, 1, range + refused[i] * page));
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
    OK(cuCtxDestroy(context));
    start(0);
  }
}

static void all_of_created_memory_holds_the_pattern(void) {
  CUmemGenericAllocationHandle memory;
  CUdeviceptr range, plain;
  size_t size = 48 << 20;
  start(0);
  FAILS(cuMemCreate(&memory, 1ul << 40, &shareable, 0), OUT_OF_MEMORY);
  OK(cuMemAddressReserve(&range, size, 0, 0, 0) | cuMemCreate(&memory, size, &shareable, 0));
  OK(cuMemMap(range, size, 0, memory, 0));
  OK(cuMemSetAccess(range, size, ACCESS(0), 1) | cuMemAlloc(&plain, 4));
  IS(word_at(plain) != 0, 1);
  IS(word_at(range + size - 4), word_at(plain));
}

static void a_copy_needs_the_rights_of_its_device(void) {
  CUmemAccessDesc read_only = {DEVICE(1), 1};
  CUmemGenericAllocationHandle memory;
  CUdeviceptr range;
  CUgraph graph;
  CUgraphExec fill;
  size_t page = 2 << 20;
  start(0);
  CUcontext owner = context;
  OK(cuMemAddressReserve(&range, page, 0, 0, 0) | cuMemCreate(&memory, page, &shareable, 0));
  OK(cuMemMap(range, page, 0, memory, 0));
  OK(cuMemSetAccess(range, page, ACCESS(0), 1));
  OK(cuMemsetD32(range, 7, 1));
  start(1);
  CUdeviceptr near = new_word(0);
  CUstream stream = new_stream(0);
  FAILS(cuMemcpyDtoD(near, range, 4), INVALID_VALUE);
  FAILS(cuStreamWaitValue32(stream, range, 7, 0), INVALID_VALUE);
  OK(cuMemcpyPeer(near, context, range, owner, 4));
  IS(word_at(near), 7);
  OK(cuMemSetAccess(range, page, &read_only, 1));
  IS(word_at(range), 7);
  FAILS(cuMemsetD32(range, 8, 1), INVALID_VALUE);
  FAILS(cuStreamWriteValue32(stream, range, 8, 0), INVALID_VALUE);

  OK(cuMemSetAccess(range, page, ACCESS(1), 1));
  OK(cuStreamBeginCapture(stream, 0));
  OK(cuMemsetD32Async(range, 9, 1, stream));
  OK(cuStreamEndCapture(stream, &graph));
  OK(cuGraphInstantiateWithFlags(&fill, graph, 0));
  OK(cuGraphLaunch(fill, stream));
  IS(word_at(range), 9);
  OK(cuMemUnmap(range, page));
  OK(cuGraphLaunch(fill, stream));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void memory_is_shared_through_a_file_descriptor(void) {
  CUmemGenericAllocationHandle own, imported;
  CUdeviceptr range;
  size_t page = 2 << 20;
  int descriptor;
  start(0);
  OK(cuMemAddressReserve(&range, 2 * page, 0, 0, 0) | cuMemCreate(&own, page, &shareable, 0));
  OK(cuMemExportToShareableHandle(&descriptor, own, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  OK(cuMemImportFromShareableHandle(&imported, (void *)(intptr_t)descriptor, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  OK(close(descriptor) | cuMemMap(range, page, 0, own, 0) | cuMemMap(range + page, page, 0, imported, 0));
  OK(cuMemSetAccess(range, 2 * page, ACCESS(0), 1));
  OK(cuMemsetD32(range + 8, 5, 1));
  OK(launch("add", NULL, 1, range + page + 8));
  IS(word_at(range + 8), 6);
}

static int advised(int attribute, CUdeviceptr start, size_t size) {
  int value;
  OK(cuMemRangeGetAttribute(&value, sizeof value, attribute, start, size));
  return value;
}

static void advice_holds_for_its_range(void) {
  CUmemLocation second = DEVICE(1), host = {.type = CU_MEM_LOCATION_TYPE_HOST};
  CUdeviceptr managed;
  start(0);
  OK(cuMemAllocManaged(&managed, 3 << 12, CU_MEM_ATTACH_GLOBAL));
  OK(cuMemAdvise(managed, 2 << 12, CU_MEM_ADVISE_SET_READ_MOSTLY, host));
  IS(advised(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, managed + 8, 1 << 12), 1);
  IS(advised(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, managed, 3 << 12), 0);
  OK(cuMemPrefetchAsync(managed, 3 << 12, second, 0, NULL));
  OK(cuMemPrefetchAsync(managed, 1 << 12, host, 0, NULL));
  IS(advised(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, managed, 1 << 12), -1);
  IS(advised(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, managed + (1 << 12), 2 << 12), 1);
  IS(advised(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, managed, 3 << 12), -2);
  FAILS(cuMemPrefetchAsync(new_word(0), 4, host, 0, NULL), INVALID_VALUE);
}

static void a_batch_of_copies(void) {
  CUmemcpyAttributes in_order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  start(0);
  CUdeviceptr to[] = {new_word(0), new_word(0)}, from[] = {new_word(1), new_word(20)};
  size_t sizes[] = {4, 4}, first = 0;
  FAILS(cuMemcpyBatchAsync(to, from, sizes, 2, &in_order, &first, 1, NULL), INVALID_VALUE);
  OK(cuMemcpyBatchAsync(to, from, sizes, 2, &in_order, &first, 1, new_stream(0)));
  IS(word_at(to[0]) + word_at(to[1]), 21);
}

MAIN(CASE(a_queued_free_makes_room_at_once), CASE(another_stream_must_wait_for_an_allocation),
     CASE(a_plain_free_of_pooled_memory_does_not_wait), CASE(a_pool_keeps_figures_and_a_limit),
     CASE(a_pool_needs_no_context_on_its_device),
     CASE(a_pool_lets_in_the_devices_that_it_is_told), CASE(a_reservation_grows_and_shrinks),
     CASE(a_kernel_reaches_only_what_is_mapped_for_it), CASE(all_of_created_memory_holds_the_pattern),
     CASE(a_copy_needs_the_rights_of_its_device),
     CASE(memory_is_shared_through_a_file_descriptor), CASE(advice_holds_for_its_range), CASE(a_batch_of_copies))
