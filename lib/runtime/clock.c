#include "runtime/runtime.h"

#include <time.h>

static int64_t read_clock(clockid_t clock) {
  struct timespec time = {0};
  if (!ld_this_runtime.is_sealed)
    clock_gettime(clock, &time);
  return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

int64_t ld_now(void) { return read_clock(CLOCK_MONOTONIC); }

int64_t ld_processor_time(void) { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }
