/* Streams, events, callbacks, faults, and the client's threads. No case depends on how long anything
   takes: the kernel `wait` holds up its stream until the host lets it go. */
#include <fenv.h>
#include "client.h"

static void launches_are_asynchronous(void) {
  start(0);
  CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
  CUdeviceptr gate = new_word(0);
  unsigned one = 1;
  OK(launch("wait", NULL, 0, gate));
  FAILS(cuStreamQuery(NULL), NOT_READY);
  OK(cuMemcpyHtoDAsync(gate, &one, sizeof one, side));
  OK(cuStreamSynchronize(NULL));
  OK(cuStreamQuery(NULL));
}

static void the_default_stream_takes_turns(void) {
  start(0);
  CUstream first = new_stream(0), second = new_stream(0), free = new_stream(CU_STREAM_NON_BLOCKING);
  volatile unsigned *sum = new_pinned_word(), *gate = hold_up(first);
  OK(launch("add", second, 1, (CUdeviceptr)sum));
  OK(cuStreamSynchronize(second));
  FAILS(cuStreamQuery(NULL), NOT_READY);
  OK(launch("add", NULL, 10, (CUdeviceptr)sum));
  OK(launch("add", second, 100, (CUdeviceptr)sum));
  OK(launch("add", free, 1000, (CUdeviceptr)sum));
  OK(cuStreamSynchronize(free));
  usleep(20000);
  IS(*sum, 1001);
  *gate = 1;
  OK(cuStreamSynchronize(second));
  IS(*sum, 1111);
}

static void each_thread_may_have_its_own_default_stream(void) {
  CUresult (*query)(CUstream);
  start(0);
  OK(cuGetProcAddress_v2("cuStreamQuery", (void **)&query, 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL));
  volatile unsigned *gate = hold_up(new_stream(0));
  OK(query(NULL));
  OK(launch("wait", CU_STREAM_PER_THREAD, 0, (CUdeviceptr)gate));
  FAILS(query(NULL), NOT_READY);
  *gate = 1;
  OK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
  OK(query(NULL));
}

static void pageable_memory_is_read_at_once_and_pinned_memory_later(void) {
  start(0);
  CUstream stream = new_stream(0);
  CUdeviceptr early = new_word(0), late = new_word(0);
  volatile unsigned *pinned = new_pinned_word(), *gate = hold_up(stream);
  unsigned pageable = *pinned = 1;
  OK(cuMemcpyHtoDAsync(early, &pageable, 4, stream));
  OK(cuMemcpyHtoDAsync(late, (void *)pinned, 4, stream));
  pageable = *pinned = 2;
  *gate = 1;
  OK(cuMemcpyDtoHAsync(&pageable, early, 4, stream));
  IS(pageable, 1);
  IS(word_at(late), 2);
}

static void events(void) {
  CUevent before, after, untimed;
  float milliseconds;
  start(0);
  CUstream first = new_stream(0), second = new_stream(0);
  OK(cuEventCreate(&before, 0) | cuEventCreate(&after, 0) | cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
  OK(cuEventQuery(before));
  FAILS(cuEventElapsedTime(&milliseconds, before, after), INVALID_HANDLE);
  OK(cuEventRecord(before, first) | cuEventRecord(untimed, first));
  volatile unsigned *sum = new_pinned_word(), *gate = hold_up(first);
  OK(cuEventRecord(after, first) | cuStreamWaitEvent(second, after, 0));
  OK(launch("add", second, 1, (CUdeviceptr)sum));
  usleep(20000);
  FAILS(cuEventQuery(after), NOT_READY);
  FAILS(cuEventElapsedTime(&milliseconds, before, after), NOT_READY);
  IS(*sum, 0);
  *gate = 1;
  OK(cuEventSynchronize(after) | cuEventElapsedTime(&milliseconds, before, after));
  IS(milliseconds >= 20, 1);
  FAILS(cuEventElapsedTime(&milliseconds, before, untimed), INVALID_HANDLE);
  OK(cuStreamSynchronize(second));
  IS(*sum, 1);
  OK(cuEventDestroy(after));
  FAILS(cuEventQuery(after), INVALID_HANDLE);
}

static void a_destroyed_stream_finishes_its_work(void) {
  start(0);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  volatile unsigned *sum = new_pinned_word(), *gate = hold_up(stream);
  OK(launch("add", stream, 3, (CUdeviceptr)sum));
  OK(cuStreamDestroy(stream));
  FAILS(cuStreamQuery(stream), INVALID_HANDLE);
  FAILS(cuStreamQuery((CUstream)module), INVALID_HANDLE);
  *gate = 1;
  OK(cuCtxSynchronize());
  IS(*sum, 3);
}

static void note_status(CUstream stream, CUresult status, void *place) {
  CUdevice device;
  FAILS(cuCtxGetDevice(&device), NOT_PERMITTED);
  FAILS(cuStreamSynchronize(stream), NOT_PERMITTED);
  *(CUresult *)place = status;
}

static void twice(void *word) { *(unsigned *)word *= 2; }

static void callbacks(void) {
  CUresult before = -1, after = -1;
  start(0);
  CUstream stream = new_stream(0);
  volatile unsigned *sum = new_pinned_word(), *gate = hold_up(stream);
  OK(launch("add", stream, 3, (CUdeviceptr)sum));
  OK(cuLaunchHostFunc(stream, twice, (void *)sum));
  OK(launch("add", stream, 1, (CUdeviceptr)sum));
  OK(cuStreamAddCallback(stream, note_status, &before, 0));
  OK(launch("stop", stream, 0, 0));
  OK(cuLaunchHostFunc(stream, twice, (void *)sum));
  OK(cuStreamAddCallback(stream, note_status, &after, 0));
  *gate = 1;
  FAILS(cuStreamSynchronize(stream), LAUNCH_FAILED);
  IS(*sum, 7);
  OK(before);
  FAILS(after, LAUNCH_FAILED);
}

static void a_fault_ends_its_context_and_nothing_else(void) {
  static unsigned untouched;
  CUdeviceptr more;
  start(0);
  CUcontext healthy = context;
  CUdeviceptr word = new_word(5);
  start(0);
  hold_up(new_stream(CU_STREAM_NON_BLOCKING));
  CUfunction greet = kernel("greet");
  OK(launch("add", NULL, 1, (CUdeviceptr)&untouched));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
  IS(untouched, 0);
  FAILS(cuMemAlloc(&more, 4), ILLEGAL_ADDRESS);
  FAILS(cuStreamQuery(NULL), ILLEGAL_ADDRESS);
  FAILS(cuLaunchKernel(greet, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), ILLEGAL_ADDRESS);
  FAILS(cuModuleGetFunction(&greet, module, "greet"), ILLEGAL_ADDRESS);
  FAILS(cuModuleGetGlobal(&more, NULL, module, "table"), ILLEGAL_ADDRESS);
  OK(cuCtxDestroy(context));
  OK(cuCtxGetCurrent(&context));
  IS(context, healthy);
  IS(word_at(word), 5);
}

static void a_misaligned_access_has_its_own_error(void) {
  start(0);
  OK(launch("add", NULL, 1, new_word(0) + 1));
  FAILS(cuCtxSynchronize(), MISALIGNED_ADDRESS);
}

static void *add_a_hundred(void *total) {
  OK(cuCtxSetCurrent(context));
  for (int round = 0; round < 100; round++) {
    CUstream stream = new_stream(round % 2);
    CUdeviceptr own = new_word(round);
    OK(launch("add", stream, 1, own) | launch("add", stream, 1, (CUdeviceptr)total));
    OK(cuStreamSynchronize(stream) | cuStreamDestroy(stream));
    IS(word_at(own), round + 1);
    OK(cuMemFree(own));
  }
  return NULL;
}

static void many_threads_share_a_context(void) {
  pthread_t threads[8];
  start(0);
  CUdeviceptr total = new_word(0);
  for (int i = 0; i < 8; i++) OK(pthread_create(&threads[i], NULL, add_a_hundred, (void *)total));
  for (int i = 0; i < 8; i++) OK(pthread_join(threads[i], NULL));
  IS(word_at(total), 800);
}

static void work_at_exit(void) {
  CUdeviceptr word = new_word(1);
  OK(launch("add", CU_STREAM_PER_THREAD, 1, word));
  IS(word_at(word), 2);
  OK(cuCtxDestroy(context));
  _exit(0);
}

static void calls_from_atexit(void) {
  atexit(work_at_exit);
  start(0);
  exit(1);
}

static void the_child_of_a_fork_is_refused(void) {
  int status;
  start(0);
  hold_up(NULL);
  if (fork() == 0) _exit(cuCtxSynchronize());
  wait(&status);
  FAILS(WEXITSTATUS(status), NOT_INITIALIZED);
}

static void a_host_that_spins_on_pinned_memory_is_served(void) {
  start(0);
  volatile unsigned *sum = new_pinned_word();
  for (unsigned round = 1; round <= 300; round++) {
    OK(launch("add", NULL, 1, (CUdeviceptr)sum));
    while (*sum != round) usleep(10);
  }
}

static void a_host_that_polls_with_copies_is_served(void) {
  unsigned seen = 0;
  start(0);
  CUstream worker = new_stream(CU_STREAM_NON_BLOCKING), side = new_stream(CU_STREAM_NON_BLOCKING);
  CUdeviceptr flag = new_word(0), other = new_word(0);
  OK(cuCtxSynchronize() | launch("add", worker, 1, flag));
  while (!seen) OK(launch("add", side, 1, other) | cuMemcpyDtoHAsync(&seen, flag, 4, side));
}

static void kernels_may_spin_on_each_other(void) {
  start(0);
  CUstream first = new_stream(0), second = new_stream(0);
  for (int waits_for_both = 0; waits_for_both < 2; waits_for_both++) {
    CUdeviceptr gate = new_word(0);
    OK(launch("add", first, 1, gate) | launch("wait", second, 0, gate));
    OK(waits_for_both ? cuCtxSynchronize() : cuStreamSynchronize(second));
    IS(word_at(gate), 1);
  }
}

static void a_stream_waits_for_a_word(void) {
  start(0);
  CUstream first = new_stream(0), second = new_stream(0);
  CUdeviceptr flag = new_word(-1);
  volatile unsigned *sum = new_pinned_word(), *gate = hold_up(first);
  OK(cuStreamWriteValue32(first, flag, 2, 0));
  /* The comparison is cyclic, so all ones come before 1. */
  OK(cuStreamWaitValue32(second, flag, 1, CU_STREAM_WAIT_VALUE_GEQ) | launch("add", second, 1, (CUdeviceptr)sum));
  FAILS(cuStreamQuery(second), NOT_READY);
  usleep(20000);
  IS(*sum, 0);
  *gate = 1;
  OK(cuStreamSynchronize(second));
  IS(*sum, 1);
  FAILS(cuStreamWaitValue32(second, flag + 1, 1, 0), INVALID_VALUE);
}

static void an_event_may_cover_a_whole_context(void) {
  start(0);
  CUcontext first = context;
  CUevent event = new_event();
  volatile unsigned *sum = new_pinned_word();
  OK(launch("add", new_stream(CU_STREAM_NON_BLOCKING), 3, (CUdeviceptr)sum) | cuCtxRecordEvent(first, event));
  start(1);
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  OK(cuCtxWaitEvent(context, event) | cuLaunchHostFunc(stream, twice, (void *)sum) | cuStreamSynchronize(stream));
  IS(*sum, 6);
  FAILS(cuEventCreate(&event, CU_EVENT_INTERPROCESS), INVALID_VALUE);
}

static void priorities_are_clamped(void) {
  int least, greatest, priority;
  CUstream stream;
  start(0);
  OK(cuCtxGetStreamPriorityRange(&least, &greatest));
  OK(cuStreamCreateWithPriority(&stream, 0, -100));
  OK(cuStreamGetPriority(stream, &priority));
  IS(priority, greatest);
  IS(greatest < least, 1);
}

static void the_hosts_rounding_does_not_reach_kernels(void) {
  start(0);
  CUdeviceptr word = new_word(0x3f800000);
  volatile float one = 1, tiny = 1e-10f;
  CUfunction nudge = work("nudge");
  fesetround(FE_UPWARD);
  OK(RUN(nudge, NULL, &word));
  IS(word_at(word), 0x3f800000);
  IS(one + tiny > one, 1);
}

static void *add_one(void *word) {
  OK(cuCtxSetCurrent(context) | launch("add", NULL, 1, (CUdeviceptr)word));
  OK(cuCtxSynchronize());
  return NULL;
}

static void a_thread_with_a_small_stack_may_wait(void) {
  pthread_t thread;
  pthread_attr_t small;
  start(0);
  CUdeviceptr word = new_word(0);
  OK(pthread_attr_init(&small) | pthread_attr_setstacksize(&small, 192 << 10));
  OK(pthread_create(&thread, &small, add_one, (void *)word));
  OK(pthread_join(thread, NULL));
  IS(word_at(word), 1);
}

MAIN(CASE(a_host_that_spins_on_pinned_memory_is_served), CASE(a_host_that_polls_with_copies_is_served),
     CASE(kernels_may_spin_on_each_other), CASE(a_stream_waits_for_a_word), CASE(an_event_may_cover_a_whole_context),
     CASE(priorities_are_clamped), CASE(the_hosts_rounding_does_not_reach_kernels),
     CASE(a_thread_with_a_small_stack_may_wait), CASE(launches_are_asynchronous), CASE(the_default_stream_takes_turns),
     CASE(each_thread_may_have_its_own_default_stream),
     CASE(pageable_memory_is_read_at_once_and_pinned_memory_later), CASE(events),
     CASE(a_destroyed_stream_finishes_its_work), CASE(callbacks), CASE(a_fault_ends_its_context_and_nothing_else),
     CASE(a_misaligned_access_has_its_own_error), CASE(many_threads_share_a_context), CASE(calls_from_atexit),
     CASE(the_child_of_a_fork_is_refused))
