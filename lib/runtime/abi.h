/* What generated code and the runtime agree on. */
#ifndef LD_RUNTIME_ABI_H
#define LD_RUNTIME_ABI_H

#include <stdbool.h>
#include <stdint.h>

enum {
  LD_RUN_FORCED = 1,  /* Use all threads, however little there is to do. */
  LD_RUN_BLOCKED = 2, /* Results depend on the blocks, so these follow from the trip count alone. */
  LD_RUN_MEASURED = 4,  /* `work` is a guess, and what one call took says little about the next. */
  LD_RUN_COMMITTED = 8, /* There is no original loop to go back to. */
  LD_RUN_NESTED = 16,   /* An iteration may have parallel loops of its own. */
};

enum {
  LD_SITE_BYTES = 64,
  LD_MAX_RESULT_BYTES = 1024,
  /* Work is counted in scalar operations. Less than this is not worth a look at the clock. */
  LD_LEAST_WORK = 40000,
};

#define LD_STACK_UNKNOWN UINT64_MAX

/* What one thread has learned about one loop; LD_SITE_BYTES of zeros at first. */
typedef struct {
  /* Generated code counts this down for each small call of a measured loop, and enters the runtime
   * only when it is negative. It must be the first field. */
  int32_t doze;
  uint32_t short_calls;
  uint32_t calls_since_timing, losses;
  uint64_t rate; /* Sequential nanoseconds for 2^16 units of work; 0 if not known. */
  int64_t rest;  /* Nanoseconds of work to run sequentially before threads are tried again. */
  int64_t gain;  /* Nanoseconds that threads have saved lately. */
} ld_site;

/* Runs iterations [first, end), and stores what they contribute to the loop's results. */
typedef void ld_body(void *context, uint64_t first, uint64_t end, void *partial);
/* Adds what the next iterations in order contribute. */
typedef void ld_merge(void *result, const void *partial);

/* Is the loop worth its guard? */
bool ld_runtime_wanted(ld_site *site, uint64_t work);

/* Runs the whole loop and returns true, or runs nothing and returns false. A block has at least
 * `grain` iterations, and an iteration needs `stack` bytes for its local arrays. */
bool ld_runtime_run(ld_site *site, ld_body *body, void *context, ld_merge *merge, void *result,
                    uint64_t result_bytes, uint64_t trips, uint64_t work, uint64_t grain,
                    uint64_t stack, uint64_t flags);

#endif
