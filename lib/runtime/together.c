/* The loops of a time step may gain only together. While the others run alone, one that takes
 * threads has to fetch its data from the caller's cache, and loses; so each loses in turn.
 *
 * Where some are held back like that, whole steps are timed now and then: as they are, and with
 * threads for all. The faster way stays. */
#include "runtime/runtime.h"

/* Nanoseconds. A heat has two rounds, since interruptions only ever add to a time. */
enum { WARM_UP = 400000, ROUND = 500000, LONGEST_TRIAL = 8000000 };
enum { ROUNDS = 2, MARGIN = 16 };
/* The loop runs for this many times what a trial has lost before the next. */
enum { LEAST_PATIENCE = 24, MOST_PATIENCE = 384 };

static void start_heat(ld_trial *t) {
  t->rounds = t->steps = 0;
  t->time = 0;
}

static bool is_ahead(const ld_trial *t) { return t->least + t->least / MARGIN < t->to_beat; }

/* Workers that have slept take some milliseconds to come up to speed. */
static bool may_catch_up(const ld_trial *t) {
  return t->is_trying && t->is_together && !is_ahead(t) && t->spent < LONGEST_TRIAL &&
         t->least < t->to_beat + t->to_beat / 4;
}

static void judge(ld_trial *t) {
  bool is_better = is_ahead(t);
  int64_t gap = is_better ? t->to_beat - t->least : t->least - t->to_beat;
  int64_t loss = scale(t->spent, larger((uint64_t)(gap > 0 ? gap : 0), (uint64_t)t->least / 8),
                       larger((uint64_t)(is_better ? t->to_beat : t->least), 1));
  t->patience = is_better || !t->patience
                    ? LEAST_PATIENCE
                    : (int32_t)smaller(4 * (uint64_t)t->patience, MOST_PATIENCE);
  t->credit = loss * t->patience;
  t->is_together = is_better == t->is_together;
  t->is_trying = false;
}

void ld_note_step(ld_trial *t, int64_t elapsed, bool has_held_back) {
  if (t->credit > 0) {
    t->credit = t->credit - elapsed;
    return;
  }
  if (!t->is_together && !t->is_trying && !has_held_back) {
    start_heat(t);
    return;
  }
  int64_t spent = t->spent;
  t->spent = spent + elapsed;
  if (t->is_trying && spent < WARM_UP)
    return;
  t->time = t->time + elapsed;
  t->steps = t->steps + 1;
  if (t->time < ROUND)
    return;
  int64_t mean = t->time / (int64_t)larger((uint64_t)t->steps, 1);
  int32_t rounds = t->rounds + 1;
  t->least = rounds > 1 && t->least < mean ? t->least : mean;
  start_heat(t);
  if (rounds < ROUNDS || may_catch_up(t)) {
    t->rounds = rounds;
  } else if (t->is_trying) {
    judge(t);
  } else {
    t->to_beat = t->least;
    t->spent = 0;
    t->is_trying = true;
    t->is_together = !t->is_together;
  }
}
