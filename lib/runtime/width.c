/* How many of the threads a loop takes. At first that follows from its time. Now and then some
 * calls in a row are timed, and then some with half or twice as many threads; the better number
 * stays. */
#include "runtime/runtime.h"

/* Nanoseconds. */
enum { LEAST_SHARE = 6000, LONG_HEAT = 20000000 };
/* The first call on other threads finds its data in the wrong caches. */
enum { HEAT_CALLS = 4, MARGIN = 16 };
/* So many times as long as a trial has taken, the loop runs before the next. */
enum { AFTER_GAIN = 2, FIRST_PATIENCE = 16, MOST_PATIENCE = 512 };

/* It rounds up, and loops with about the same time agree, so that they split their arrays alike. */
static int halved(int threads, int times) { return ((threads - 1) >> times) + 1; }

int ld_choose_width(const ld_call *call, int available, int64_t expected) {
  int least = (int)larger(call->least_threads, 2), halvings = 0;
  if (available <= least || call->flags & LD_RUN_FORCED)
    return available;
  while (halved(available, halvings) > least &&
         expected / halved(available, halvings) < LEAST_SHARE)
    halvings++;
  halvings += call->site->width.halvings + call->site->width.trial;
  int threads = halved(available, (int)smaller(halvings > 0 ? (uint64_t)halvings : 0, 16));
  return threads > least ? threads : least;
}

static void judge(ld_width *w, int threads) {
  bool is_better = threads != w->threads && w->rate + w->rate / MARGIN < w->rate_to_beat;
  if (is_better)
    w->halvings = (int8_t)(w->halvings + w->trial);
  w->widens = is_better == (w->trial < 0);
  w->patience = is_better ? AFTER_GAIN
                          : (int16_t)smaller(larger(2 * (uint64_t)w->patience, FIRST_PATIENCE),
                                             MOST_PATIENCE);
  w->trial = 0;
}

static void end_heat(ld_width *w, int available, int threads) {
  if (w->trial) {
    judge(w, threads);
  } else if (!w->patience) {
    w->patience = FIRST_PATIENCE;
    w->widens = threads < available;
  } else {
    w->trial = (w->widens && threads < available) || threads == 2 ? -1 : 1;
    w->threads = (int16_t)threads;
    w->rate_to_beat = w->rate;
  }
  w->credit = w->trial ? 0 : w->time * w->patience;
  w->calls = 0;
  w->time = 0;
}

void ld_note_width(const ld_call *call, int available, int threads, uint64_t work,
                   int64_t elapsed) {
  ld_width *w = &call->site->width;
  if (available <= 2)
    return;
  if (w->credit > 0) {
    w->credit = w->credit - elapsed;
    return;
  }
  int64_t rate = scale(elapsed, 1 << LD_RATE_SHIFT, larger(work, 1));
  w->rate = w->calls && w->rate < rate ? w->rate : rate;
  w->time += elapsed;
  if (++w->calls >= HEAT_CALLS || w->time >= LONG_HEAT)
    end_heat(w, available, threads);
}
