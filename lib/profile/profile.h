/* Profiles of may-dependences, raw and combined; docs/profiling.md has the formats.
 *
 * A combined profile keeps, for each loop and pair, how the probability of a conflict is spread
 * over the runs. It holds only sums of integers, so the order of merging makes no difference. */
#ifndef LD_PROFILE_PROFILE_H
#define LD_PROFILE_PROFILE_H

#include "bridge/json.h"
#include "cost/estimate.h"
#include "runtime/profiling.h"
#include "support/arena.h"

#define LD_COMBINED_FORMAT "loopdep-combined"

enum { LD_COMBINED_VERSION = 1, LD_PROBABILITY_CLASSES = 14, LD_MAX_WEIGHT = 1000000 };

/* The greatest probability of each class, in millionths. The first has only "never". */
extern const int LD_PROBABILITY_LIMITS[LD_PROBABILITY_CLASSES];

/* What is counted for a loop as a whole, or for a pair. All counts are times the run's weight. */
typedef struct {
  int64_t distances[LD_DISTANCE_CLASSES];
  int64_t runs[LD_PROBABILITY_CLASSES]; /* By the probability that an iteration has a conflict. */
} ld_conflicts;

typedef struct {
  const char *variable;
  int64_t store_line, load_line;
  ld_conflicts conflicts;
} ld_profiled_pair;

typedef struct {
  /* These three say which loop it is. `unit` is the source's name if the function is static. */
  const char *unit, *symbol, *hash;
  const char *function, *file;
  int64_t line, buffer;
  int64_t calls, trips, sampled, work, bytes, most_bytes;
  ld_conflicts conflicts;
  LD_LIST(ld_profiled_pair) pairs;
} ld_loop_profile;

/* Zero-initialize it, and set `arena`. */
typedef struct {
  ld_arena *arena;
  LD_LIST(ld_loop_profile) loops;
  LD_LIST(struct ld_raw_run) raw; /* Not yet among the loops. */
} ld_profile;

/* read.c: adds a file of either kind, or returns why it cannot. */
const char *ld_add_profile_file(ld_profile *profile, const char *path, int64_t weight);
const char *ld_add_profile(ld_profile *profile, const ld_json *document, int64_t weight);

/* combine.c */
/* One run's counts for a loop, which may come in several records. */
typedef struct ld_raw_run {
  int64_t run, weight;
  ld_loop_profile counts;
} ld_raw_run;

/* Once all files are added. Sorts the loops; false if two records of one loop do not agree. */
bool ld_finish_profile(ld_profile *profile);
void ld_weigh_counts(ld_loop_profile *loop, int64_t weight);
/* The iterations that run ahead as one. */
int64_t ld_chunk_of(const ld_loop_profile *loop);
/* The iterations that are run again, because the store that they need is still buffered: in their
 * own chunk, or in that of another thread. */
int64_t ld_conflicts_on(const ld_conflicts *conflicts, const ld_loop_profile *loop, int threads);
enum { LD_THREADS_OF_CLASSES = 2 }; /* Runs are classed by their conflicts on so many. */
/* NULL if there is none. A NULL `hash` finds any loop of the function. */
const ld_loop_profile *ld_find_loop(const ld_profile *profile, const char *unit, const char *symbol,
                                    const char *hash);

/* write.c: the caller frees the text. */
char *ld_description_text(const ld_loop_profile *loop);
char *ld_profile_text(const ld_profile *profile);

/* weigh.c */
typedef struct {
  bool pays;
  const char *reasons; /* The numbers, for and against. */
  ld_demand demand;    /* Over the sequential time. */
} ld_judgement;

ld_judgement ld_judge(ld_arena *arena, const ld_loop_profile *loop);

#endif
