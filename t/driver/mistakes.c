/* Wrong programs, whose output and status t/driver/mistakes.t looks at. */
#include <signal.h>
#include "client.h"

enum { ROUNDS = 20, WORDS = 1 << 18 };

/* Prints in how many rounds a missing wait did no harm. One late round must not decide, since work is
   held only for a time. */
#define LUCKY(name, body, result) \
  do { \
    int lucky = 0; \
    for (unsigned i = 1; i <= ROUNDS; i++) { \
      OK(cuMemsetD32(array, 0, WORDS) | cuMemsetD32(near, 0, 1) | cuMemsetD32(far, 0, 1)); \
      OK(cuCtxSynchronize()); \
      body; \
      OK(cuCtxSynchronize()); \
      lucky += (result) == i; \
    } \
    printf("%s: %s\n", name, lucky <= 2 ? "stale" : lucky == ROUNDS ? "right" : "varies"); \
  } while (0)

static void missing_waits(void) {
  static unsigned pageable[WORDS];
  unsigned seen = 0;
  CUdeviceptr array;
  start(0);
  CUfunction move = work("move");
  CUstream one = new_stream(CU_STREAM_NON_BLOCKING), two = new_stream(CU_STREAM_NON_BLOCKING);
  CUevent event = new_event();
  CUdeviceptr near = new_word(0), far = new_word(0);
  volatile unsigned *pinned = new_pinned_word();
  OK(cuMemAlloc(&array, sizeof pageable));
  LUCKY("fill", OK(cuMemsetD32(array, i, WORDS)); OK(RUN(move, one, &far, &array)), word_at(far));
  LUCKY("upload", *pageable = i; OK(cuMemcpyHtoD(array, pageable, sizeof pageable)); OK(RUN(move, one, &far, &array)),
        word_at(far));
  LUCKY("copy on the device", OK(cuMemsetD32(array, i, 1)); OK(cuMemcpyDtoD(near, array, 4));
        OK(cuMemcpyDtoHAsync(&seen, near, 4, one)), seen);
  LUCKY("no event", OK(launch("add", one, i, near)); OK(RUN(move, two, &far, &near)), word_at(far));
  LUCKY("event", OK(launch("add", one, i, near)); OK(cuEventRecord(event, one)); OK(cuStreamWaitEvent(two, event, 0));
        OK(RUN(move, two, &far, &near)), word_at(far));
  LUCKY("wrong stream", OK(launch("add", two, 0, far)); *pinned = 0; OK(launch("add", one, i, (CUdeviceptr)pinned));
        OK(cuStreamSynchronize(two)); seen = *pinned, seen);
  LUCKY("source reused", *pinned = i; OK(cuMemcpyHtoDAsync(far, (void *)pinned, 4, one)); *pinned = 0, word_at(far));
  LUCKY("pinned upload", *pinned = i; OK(cuMemcpyHtoD(far, (void *)pinned, 4)); *pinned = 0, word_at(far));
}

/* Prints the order in which kernels of independent streams have run. */
static void order(void) {
  start(0);
  CUfunction append = work("append");
  CUdeviceptr word = new_word(0);
  for (unsigned digit = 1; digit <= 6; digit++) OK(RUN(append, new_stream(0), &digit, &word));
  printf("%u\n", word_at(word));
}

static void exit_before_a_fault(void) {
  start(0);
  OK(launch("add", new_stream(CU_STREAM_NON_BLOCKING), 1, 16));
}

static void destroy_before_a_fault(void) {
  exit_before_a_fault();
  OK(cuCtxDestroy(context));
}

static void exit_after_a_fault(void) {
  exit_before_a_fault();
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void exit_while_a_kernel_spins(void) {
  start(0);
  hold_up(NULL);
}

static void copy_to_a_constant(void) {
  static const unsigned constant = 1;
  start(0);
  cuMemcpyDtoH((void *)&constant, new_word(2), 4);
}

static void copy_from_nowhere(void) {
  start(0);
  cuMemcpyHtoD(new_word(0), (void *)4096, 4);
}

static void follow_a_device_pointer(void) {
  start(0);
  printf("%u\n", *(volatile unsigned *)new_word(2));
}

static void leave(int signal) { _exit(signal); }

static void follow_it_with_a_handler(void) {
  signal(SIGSEGV, leave);
  follow_a_device_pointer();
}

static void crash_by_itself(void) {
  volatile uintptr_t nowhere = 4096;
  start(0);
  *(volatile int *)nowhere = 0;
}

MAIN(CASE(missing_waits), CASE(order), CASE(exit_before_a_fault), CASE(destroy_before_a_fault),
     CASE(exit_after_a_fault), CASE(exit_while_a_kernel_spins), CASE(copy_to_a_constant), CASE(copy_from_nowhere),
     CASE(follow_a_device_pointer), CASE(follow_it_with_a_handler), CASE(crash_by_itself))
