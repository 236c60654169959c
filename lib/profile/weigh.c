/* Whether speculation pays. Each class of runs is judged by itself, since a run that conflicts too
 * much soon falls back and loses little; so a few bad inputs weigh less than their mean would. */
#include "profile/profile.h"

#include <inttypes.h>

static const double THREADS = 2, WORTHWHILE_GAIN = 1.2;
/* The time of a run that falls back, over the sequential time. */
static const double FALLEN_BACK = 1.05;
/* In operations. Buffering is shared among the threads; validation is done by one at a time. */
static const double ITERATION_COST = 30, BUFFERING_PER_BYTE = 0.5, VALIDATION_PER_BYTE = 0.5,
                    FORK_COST = 30000;

static double ratio(int64_t a, int64_t b) { return (double)a / (double)(b > 0 ? b : 1); }

static double typical_probability(int class) {
  return class ? (LD_PROBABILITY_LIMITS[class - 1] + LD_PROBABILITY_LIMITS[class]) / 2e6 : 0;
}

ld_judgement ld_judge(ld_arena *arena, const ld_loop_profile *loop) {
  double runs = 0;
  for (int k = 0; k < LD_PROBABILITY_CLASSES; k++)
    runs += (double)loop->conflicts.runs[k];
  if (!loop->sampled || runs == 0)
    return (ld_judgement){false, "no iteration was sampled"};
  if (loop->most_bytes > loop->buffer)
    return (ld_judgement){false, ld_format(arena,
                                           "one iteration needs %" PRId64
                                           " bytes of buffer, which has %" PRId64,
                                           loop->most_bytes, loop->buffer)};
  double work = ratio(loop->work > 0 ? loop->work : 1, loop->sampled),
         bytes = ratio(loop->bytes, loop->sampled);
  double trips = ratio(loop->trips > 0 ? loop->trips : 1, loop->calls);
  double buffering =
      (ITERATION_COST + BUFFERING_PER_BYTE * bytes) / THREADS + VALIDATION_PER_BYTE * bytes;
  double overhead = (buffering + FORK_COST / trips) / work, time = 0, mean = 0, losing = 0;
  for (int k = 0; k < LD_PROBABILITY_CLASSES; k++) {
    double share = (double)loop->conflicts.runs[k] / runs,
           own = 1 / THREADS + overhead + typical_probability(k);
    time += share * (own < FALLEN_BACK ? own : FALLEN_BACK);
    mean += share * typical_probability(k);
    losing += own < 1 ? 0 : share;
  }
  return (ld_judgement){
      1 / time >= WORTHWHILE_GAIN,
      ld_format(
          arena,
          "expected gain %.2f on %.0f threads; for: %.0f iterations of %.0f operations; against: "
          "%.0f for buffering, %.0f for forking, about %.2g%% of iterations run again, and "
          "%.0f%% of runs gain nothing",
          1 / time, THREADS, trips, work, buffering, FORK_COST / trips, 100 * mean, 100 * losing),
      {THREADS * time, .serial = VALIDATION_PER_BYTE * bytes / work + mean}};
}
