/* Whether speculation pays. Each class of runs is judged by itself, since a run that conflicts too
 * much soon falls back and loses little; so a few bad inputs weigh less than their mean would. */
#include "profile/profile.h"

#include <inttypes.h>
#include <math.h>

static const double WORTHWHILE_GAIN = 1.2;
/* Over the sequential time: the time at which a run falls back, and what it then takes. */
static const double GIVEN_UP = 0.95, FALLEN_BACK = 1.05;
/* While one thread is in the serial part, the others work ahead for about this share of it. */
static const double OVERLAP = 0.5;
/* In operations. Buffering is shared among the threads; validation is done by one at a time. */
static const double ITERATION_COST = 30, BUFFERING_PER_BYTE = 0.5, VALIDATION_PER_BYTE = 0.5,
                    FORK_COST = 30000;

static double ratio(int64_t a, int64_t b) { return (double)a / (double)(b > 0 ? b : 1); }

static double typical_probability(int class) {
  return class ? (LD_PROBABILITY_LIMITS[class - 1] + LD_PROBABILITY_LIMITS[class]) / 2e6 : 0;
}

/* As shares of the sequential time. */
typedef struct {
  double buffering, validation, forking;
} costs;

typedef struct {
  double time, again, losing; /* Shares of the sequential time, of iterations and of runs. */
} forecast;

/* One thread at a time validates, and runs iterations again. */
static forecast forecast_on(const ld_loop_profile *loop, costs c, double runs, int threads) {
  double further = ratio(ld_conflicts_on(&loop->conflicts, loop, threads) -
                             ld_conflicts_on(&loop->conflicts, loop, LD_THREADS_OF_CLASSES),
                         loop->sampled);
  forecast all = {0};
  for (int k = 0; k < LD_PROBABILITY_CLASSES; k++) {
    double share = (double)loop->conflicts.runs[k] / runs,
           again = fmin(typical_probability(k) + further, 1), serial = c.validation + again,
           time = (1 + c.buffering - OVERLAP * serial) / threads + serial + c.forking;
    all.time += share * (time < GIVEN_UP ? time : FALLEN_BACK);
    all.again += share * again;
    all.losing += time < GIVEN_UP ? 0 : share;
  }
  return all;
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
  costs c = {(ITERATION_COST + BUFFERING_PER_BYTE * bytes) / work,
             VALIDATION_PER_BYTE * bytes / work, FORK_COST / trips / work};
  forecast two = forecast_on(loop, c, runs, 2), four = forecast_on(loop, c, runs, 4),
           many = forecast_on(loop, c, runs, 16);
  return (ld_judgement){
      1 / fmin(two.time, four.time) >= WORTHWHILE_GAIN,
      ld_format(arena,
                "expected gain %.2f on 2 threads, %.2f on 4 and %.2f on 16; for: %.0f iterations "
                "of %.0f operations; against: %.0f for buffering, %.0f for forking, about %.2g%% "
                "of iterations run again, and %.0f%% of runs gain nothing",
                1 / two.time, 1 / four.time, 1 / many.time, trips, work,
                (c.buffering + c.validation) * work, c.forking * work, 100 * two.again,
                100 * two.losing),
      {2 * two.time, .serial = many.time}};
}
